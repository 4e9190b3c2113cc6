"""What an agent is, and the base of the agents whose rule is compiled."""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, Protocol, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.environment import checked_arm
from dpbandit.core.pausing import Pausing
from dpbandit.core.problem import Problem
from dpbandit.core.rule import REFUSED, Rule
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import bind
from dpbandit.privacy.accounting.ledger import NOT_PRIVATE, Privacy


class Agent(Protocol):
    """Any class built as `Mine(problem, *, seed, **options)` that has these two methods."""

    def act(self, context: ArrayLike) -> int: ...

    def learn(self, context: ArrayLike, arm: int, reward: SupportsFloat) -> None: ...


class CompiledAgent(Pausing):
    """An agent whose one `Rule` serves `act`, `learn` and the block loop `play`.

    A subclass sets `rule` and `state` and defines `released`. For work in plain NumPy between
    rounds, it sets `pause` and defines `on_pause`. The state's arrays may be changed or replaced,
    but each keeps its type and its number of axes, and stays C-contiguous.

    Attributes:
        policy: If set, the part of the state that `act` scores with, which is quicker to pass.
        privacy: The guarantee, and the mechanisms that pay for it.
        intake: How often the estimate takes in data, in words for tables.
        grid: Values worth trying when the options are tuned.
        rounds: Rounds learned so far.
        pause: The value of `rounds` at which `on_pause` is next called. With 0 it is called
            before the first round is learned, which keeps work out of the constructor.
    """

    rule: ClassVar[Rule]
    intake: str = "every round"
    grid: ClassVar[dict[str, list[Any]]] = {}
    privacy: Privacy = NOT_PRIVATE
    state: Any
    policy: Any = None
    _kernels = ("_act", "_learn", "_play")

    def __init__(self, problem: Problem, *, seed: Seed = None) -> None:
        self.problem = problem
        self.rounds = 0
        self.pause = problem.horizon + 1
        self._ticket = int(generator(seed, "ties").integers(2**62))
        self._scores = np.zeros(problem.arms)
        self._rows_shape = (problem.rows, problem.dim)

    def released(self) -> Floats:
        """The released parameters, with shape (`Problem.models`, dim)."""
        return np.zeros((self.problem.models, self.problem.dim))

    @property
    def estimate(self) -> Floats:
        """A copy of the released parameters: (arms, dim), or (dim,) where arms share one."""
        parameters = self.released()
        return np.array(parameters[0] if self.problem.shared else parameters)

    def act(self, context: ArrayLike) -> int:
        state = self.policy or self.state
        arm = self._act(state, self._rows(context), self.rounds, self._ticket, self._scores)
        if arm == REFUSED:
            checks.finite("context", context)
        self._ticket += 1
        return arm + self.problem.first_arm

    def learn(self, context: ArrayLike, arm: int, reward: SupportsFloat) -> None:
        """Learn from any valid arm. A refused call changes nothing."""
        problem = self.problem
        place = checked_arm(arm, problem.first_arm, problem.arms)
        value = _checked_reward(reward)
        if self.rounds == problem.horizon:
            raise self._past_horizon()
        rows, learn = self._rows(context), self._learn  # Ctrl-C while it compiles does no harm
        self._begin_update()
        if self.pause == 0:
            self.on_pause()
        learned = learn(self.state, rows, place, value, self.rounds)
        self._end_update(self.rounds + learned)
        if not learned:
            checks.finite("context", context)

    def play(self, contexts: ArrayLike, rewards: ArrayLike) -> Ints:
        """`act` and `learn` on each round of a block in turn. Returns the arms, counted from 0.

        `rewards` has a column for each arm, of which only the chosen one is read.
        """
        problem = self.problem
        features, payoffs = checks.floats("contexts", contexts), checks.floats("rewards", rewards)
        n = len(features)
        if (features.shape, payoffs.shape) != ((n, *problem.context_shape), (n, problem.arms)):
            raise InputError(
                f"contexts of shape {features.shape} and rewards of shape {payoffs.shape} do not "
                f"fit {problem.arms} arms and contexts of shape {problem.context_shape}"
            )
        if self.rounds + n > problem.horizon:
            raise self._past_horizon()
        rows = features.reshape(n, *self._rows_shape)
        arms = np.zeros(n, np.int64)
        start, play = 0, self._play
        while start < n:
            stop = min(n, start + self.pause - self.rounds)
            span = slice(start, stop)
            self._begin_update()
            played = play(
                self.state,
                rows[span],
                payoffs[span],
                self.rounds,
                self._ticket,
                self._scores,
                arms[span],
            )
            start += played
            self._ticket += played
            self._end_update(self.rounds + played)
            if start < stop:
                checks.finite("context", features[start])
                _checked_reward(payoffs[start, arms[start]])
        return arms

    def _rows(self, context: ArrayLike) -> Floats:
        array = checks.floats("context", context)
        if array.shape != self.problem.context_shape:
            raise InputError(
                f"the context has shape {array.shape}; it must be {self.problem.context_shape}"
            )
        return array.reshape(self._rows_shape)

    def _past_horizon(self) -> InputError:
        return InputError(f"this agent was built for a horizon of {self.problem.horizon} rounds")

    @functools.cached_property
    def _act(self) -> Callable[..., int]:
        return bind(self.rule.act, self.policy or self.state, np.empty((1, 1)), 0, 0, self._scores)

    @functools.cached_property
    def _learn(self) -> Callable[..., bool]:
        return bind(self.rule.learn, self.state, np.empty((1, 1)), 0, 0.0, 0)

    @functools.cached_property
    def _play(self) -> Callable[..., int]:
        block = np.empty((1, 1, 1)), np.empty((1, 1))
        return bind(self.rule.play, self.state, *block, 0, 0, self._scores, np.empty(1, np.int64))


def _checked_reward(reward: SupportsFloat) -> float:
    try:
        if math.isfinite(reward):
            return float(reward)
    except (TypeError, OverflowError):
        pass
    raise InputError(f"the reward is {checks.shown(reward)}; it must be a finite number")
