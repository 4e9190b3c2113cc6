"""What an agent is, and the base of the agents whose rule is compiled."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, Protocol, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core import links
from dpbandit.core.choice import best_on_offer, checked_masks
from dpbandit.core.environment import checked_arm
from dpbandit.core.feedback.extras import NOTHING, Extras, Held
from dpbandit.core.feedback.timeline import at_once
from dpbandit.core.feedback.users import Visits, checked_user
from dpbandit.core.pausing import Pausing
from dpbandit.core.problem import Problem
from dpbandit.core.rule import REFUSED, Rule
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import bind
from dpbandit.privacy.accounting.ledger import NOT_PRIVATE, Privacy

_CHUNK_FLOATS = 2**18  # of contexts that are made dense at once


class Agent(Protocol):
    """Any class built as `Mine(problem, *, seed, **options)` that has these two methods.

    Where arms come and go, `act` must also take `mask`. `learn` is told the `user` if it takes one.
    """

    def act(self, context: ArrayLike) -> int: ...

    def learn(self, context: ArrayLike, arm: int, reward: SupportsFloat) -> None: ...


class CompiledAgent(Pausing):
    """An agent whose one `Rule` serves `act`, `learn` and the block loop `follow`.

    A subclass sets `rule` and `state`, and defines `released` and any `intercept`. For work in
    plain NumPy between rounds, it sets `pause` and defines `on_pause`. The state's arrays may be
    changed or replaced, but each keeps its type and its number of axes, and stays C-contiguous.

    Attributes:
        policy: If set, the part of the state that `act` scores with, which is quicker to pass.
        privacy: The guarantee, and the mechanisms that pay for it.
        intake: How often the estimate takes in data, in words for tables.
        grid: Values worth trying when the options are tuned.
        acts: Arms chosen so far.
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
    _kernels = ("_act", "_learn", "_play", "_play_extras")

    def __init__(self, problem: Problem, *, seed: Seed = None) -> None:
        self.problem = problem
        self.acts = self.rounds = 0
        self.pause = problem.horizon + 1
        self._key = int(generator(seed, "ties").integers(2**62))
        self._scores = np.zeros(problem.arms)
        self._rows, self._rows_shape = problem.rows, (problem.rows, problem.dim)

    def released(self) -> Floats:
        """The released parameters, with shape (`Problem.models`, dim)."""
        return np.zeros((self.problem.models, self.problem.dim))

    @property
    def estimate(self) -> Floats:
        """A copy of the released parameters: (arms, dim), or (dim,) where arms share one."""
        parameters = self.released()
        return np.array(parameters[0] if self.problem.shared else parameters)

    @property
    def intercept(self) -> Floats:
        """A copy of the released intercepts, one for each arm."""
        return np.zeros(self.problem.arms)

    def scores(self, context: Any) -> Floats:
        """Each arm's predicted mean reward, with no bonus. It uses released values alone."""
        rows = checks.finite("context", self.problem.context(context)).reshape(self._rows_shape)
        return self.means(np.vecdot(self.released(), rows) + self.intercept)

    def means(self, predictions: Floats) -> Floats:
        """The mean rewards that linear predictions stand for."""
        return links.means(links.of(self.problem).code, predictions)

    def act(self, context: Any, mask: ArrayLike | None = None) -> int:
        """Choose an arm; with a mask, among those where it is 1. A refused call changes nothing."""
        problem, scores = self.problem, self._scores
        context, state = problem.context(context), self.policy or self.state
        arm = self._act(state, context, self._rows, self.acts, self.rounds, self._key, scores)
        if arm == REFUSED:
            checks.finite("context", context)
        if mask is not None:
            arm = best_on_offer(scores, mask, self.acts, self.rounds, self._key)
        self.acts += 1
        return arm + problem.first_arm

    def act_many(self, contexts: Any, masks: ArrayLike | None = None) -> Ints:
        """The arms that `act` would choose for these contexts in turn, each under its mask."""
        problem = self.problem
        contexts = contexts.tocsr() if hasattr(contexts, "tocsr") else contexts
        try:
            n = contexts.shape[0] if hasattr(contexts, "tocsr") else len(contexts)
        except TypeError:
            raise InputError("contexts must be a list or an array of contexts") from None
        allowed = None if masks is None else checked_masks(masks, (n, problem.arms))
        arms = np.zeros(n, np.int64)
        most = _CHUNK_FLOATS // (problem.rows * problem.dim + problem.arms) + 1
        for start in range(0, n, most):
            span = slice(start, start + most)
            block = problem.contexts(contexts[span])
            steps, rewards = np.zeros(len(block), np.int64), np.zeros((len(block), problem.arms))
            extras = None if allowed is None else Extras(Held.empty(problem), allowed[span])
            follow = self._play if extras is None else self._play_extras
            _, row, _, _ = follow(
                *(self.state, steps, block.reshape(-1, *self._rows_shape), rewards, arms[span], 0),
                *(self.acts + start, self.rounds, self._key, self.rounds + 1, self._scores, extras),
            )
            if row < len(block):
                checks.finite(f"contexts[{start + row}]", block[row])
        self.acts += n
        return arms + problem.first_arm

    def learn(self, context: Any, arm: int, reward: SupportsFloat, user: Hashable = None) -> None:
        """Learn from any valid arm, however late. A refused call changes nothing.

        A private agent passes over all but the first `rounds_per_user` rounds of each `user`.
        A round with no user counts as a new person's.
        """
        problem = self.problem
        index = checked_arm(arm, problem.first_arm, problem.arms)
        value = checks.real("the reward", reward)
        if self.rounds == problem.horizon:
            raise self._past_horizon()
        context = problem.context(context)
        learn = self._learn  # Ctrl-C while it compiles does no harm
        if user is not None and not self._admits(checked_user(user), context):
            return
        self._begin_update()
        if self.pause == 0:
            self.on_pause()
        learned = learn(self.state, context, self._rows, index, value, self.rounds)
        self._end_update(self.rounds + learned)
        if not learned:
            checks.finite("context", context)

    def play(self, contexts: ArrayLike, rewards: ArrayLike) -> Ints:
        """`act` and `learn` on each round of a block in turn. Returns the arms, counted from 0.

        `rewards` has a column for each arm, of which only the chosen one is read.
        """
        features, payoffs = checks.floats("contexts", contexts), checks.floats("rewards", rewards)
        arms = np.zeros(len(features), np.int64)
        self.follow(at_once(len(arms)), features, payoffs, arms)
        return arms

    def follow(
        self,
        steps: Ints,
        contexts: Floats,
        rewards: Floats,
        arms: Ints,
        row: int = 0,
        extras: Extras | None = None,
    ) -> tuple[Ints, int]:
        """Follow a `Timeline`'s steps on a block, from `row` on, and write the choices to `arms`.

        Without `extras` the steps must be `at_once`. Returns the steps that are left when the rows
        run out, and the next row.
        """
        problem, n = self.problem, len(arms)
        if (contexts.shape, rewards.shape) != ((n, *problem.context_shape), (n, problem.arms)):
            raise InputError(
                f"contexts of shape {contexts.shape} and rewards of shape {rewards.shape} do not "
                f"fit {problem.arms} arms and contexts of shape {problem.context_shape}"
            )
        if self.rounds + np.count_nonzero(steps < 0) > problem.horizon:
            raise self._past_horizon()
        block = contexts.reshape(n, *self._rows_shape), rewards, arms
        follow = self._play if extras is None else self._play_extras
        while len(steps) and (row < n or steps[0] < 0):
            self._begin_update()
            clock = row, self.acts, self.rounds, self._key, self.pause
            done, row, self.acts, learned = follow(
                self.state, steps, *block, *clock, self._scores, extras
            )
            steps, paused = steps[done:], learned == self.pause
            self._end_update(learned)
            if len(steps) and row < n and not paused:
                checks.finite("context", contexts[row])
                checks.real("the reward", rewards[row, ~np.isfinite(rewards[row])][0])
        return steps, row

    @functools.cached_property
    def visits(self) -> Visits | None:
        """How many rounds each user has had learned, if the guarantee limits that."""
        return Visits.of(self)

    def _admits(self, user: Hashable, context: Floats) -> bool:
        checks.finite("context", context)  # before the visit is counted
        return self.visits is None or self.visits.admits(user)

    def _past_horizon(self) -> InputError:
        return InputError(f"this agent was built for a horizon of {self.problem.horizon} rounds")

    @functools.cached_property
    def _act(self) -> Callable[..., int]:
        state, context = self.policy or self.state, np.empty(self.problem.context_shape)
        return bind(self.rule.act, state, context, 0, 0, 0, 0, self._scores)

    @functools.cached_property
    def _learn(self) -> Callable[..., bool]:
        return bind(self.rule.learn, self.state, np.empty(self.problem.context_shape), 0, 0, 0.0, 0)

    @functools.cached_property
    def _play(self) -> Callable[..., tuple[int, ...]]:
        return self._bound(self.rule.follow, None)

    @functools.cached_property
    def _play_extras(self) -> Callable[..., tuple[int, ...]]:
        return self._bound(self.rule.follow_extras, Extras(Held.empty(self.problem)))

    def _bound(self, follow: Callable[..., Any], extras: Extras | None) -> Callable[..., Any]:
        block = np.empty((1, 1, 1)), np.empty((1, 1)), NOTHING
        return bind(follow, self.state, NOTHING, *block, 0, 0, 0, 0, 0, self._scores, extras)
