"""The base of environments that draw their rounds in blocks."""

import functools
import operator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.problem import Problem
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Floats

_BLOCK_FLOATS = 2**18  # a block stays in the processor's cache
_BLOCK_ROUNDS = 4096


class Block(NamedTuple):
    """Consecutive rounds of a stream."""

    contexts: Floats  # (rounds, *context shape)
    rewards: Floats  # (rounds, arms)
    regrets: Floats  # (rounds, arms): the best mean reward less each arm's
    uniform_regrets: Floats  # (rounds,): the mean of `regrets` over the arms


class BanditEnv(gym.Env[Floats, Any]):
    """One long episode whose contexts do not depend on the actions.

    A subclass passes its `Problem` to this constructor and supplies `draw`, and `setup` if a seed
    also picks an instance. `step` and `next_block` serve from the same draws, whose sizes depend
    on the problem alone, so one seed gives one stream however it is read.

    Attributes:
        problem: The public facts, which agents receive.
        rng: The generator for `draw`. `reset` makes it anew.
        rounds_drawn: How many rounds precede the ones that `draw` is asked for.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        low: float = -np.inf,
        high: float = np.inf,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError(f"render_mode = {render_mode!r} is unknown; a bandit draws no picture")
        self.problem = problem
        self.observation_space = gym.spaces.Box(low, high, problem.context_shape, np.float64)
        self.action_space = gym.spaces.Discrete(problem.arms)
        self.rounds_drawn = 0
        self._block = Block(*np.empty((4, 0)))
        self._cursor = 0

    @property
    def rounds_played(self) -> int:
        return self.rounds_drawn - len(self._block.rewards) + self._cursor

    def setup(self, rng: np.random.Generator) -> None:
        """Pick the instance, such as the true parameters. Every `reset` calls this."""

    def draw(self, n: int) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        """The next n rounds: contexts, each arm's mean reward, and each arm's reward."""
        raise NotImplementedError(f"{type(self).__name__} must define draw(n)")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=None if seed is None else checks.integer("seed", seed))
        episode = self.np_random.integers(2**63)
        self.rng = generator(episode, "rounds")
        self.rounds_drawn = 0
        self.setup(generator(episode, "instance"))
        self._refill()
        return self._block.contexts[0].copy(), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Play an arm. The last round repeats its context, since no other user follows."""
        arm = checked_arm(action, 0, self.problem.arms)
        contexts, rewards, regrets, uniform_regrets = self._block
        row = self._cursor
        if row == len(rewards):
            raise self._ended()
        info = {"regret": regrets.item(row, arm), "uniform_regret": uniform_regrets.item(row)}
        truncated = self._advance(1)
        following = contexts[row] if truncated else self._block.contexts[self._cursor]
        return following.copy(), rewards.item(row, arm), False, truncated, info

    def next_block(self, most: int = _BLOCK_ROUNDS) -> Block:
        """Take from 1 to `most` rounds at once, in place of as many calls to `step`."""
        start, stop = self._cursor, min(self._cursor + most, len(self._block.rewards))
        if start == stop:
            raise self._ended()
        block = Block(*(part[start:stop] for part in self._block))
        self._advance(stop - start)
        return block

    def _advance(self, rounds: int) -> bool:
        """Move on, and say whether the episode is over."""
        self._cursor += rounds
        if self._cursor < len(self._block.rewards):
            return False
        if self.rounds_drawn == self.problem.horizon:
            return True
        self._refill()
        return False

    def _refill(self) -> None:
        problem = self.problem
        fitting = max(1, _BLOCK_FLOATS // (problem.rows * problem.dim + problem.arms))
        n = min(fitting, _BLOCK_ROUNDS, problem.horizon - self.rounds_drawn)
        contexts, means, rewards = self.draw(n)
        contexts = self._drawn("contexts", contexts, (n, *problem.context_shape))
        means = checks.finite("means", self._drawn("means", means, (n, problem.arms)))
        rewards = self._drawn("rewards", rewards, (n, problem.arms))
        # Column by column: NumPy reduces a short last axis slowly.
        regrets = functools.reduce(np.maximum, means.T)[:, None] - means
        uniform_regrets = functools.reduce(np.add, regrets.T) / problem.arms
        self._block = Block(contexts, rewards, regrets, uniform_regrets)
        self._cursor = 0
        self.rounds_drawn += n

    def _drawn(self, name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
        array = checks.floats(name, values)
        if array.shape != shape:
            raise InputError(
                f"{type(self).__name__}.draw({shape[0]}) gave {name} of shape {array.shape}; "
                f"its Problem calls for {shape}"
            )
        return array

    def _ended(self) -> InputError:
        if self.rounds_drawn == 0:
            return InputError("call reset before the first round")
        return InputError(f"the horizon of {self.problem.horizon} rounds is over; call reset")


def checked_arm(arm: Any, first: int, arms: int) -> int:
    """An arm's place among `arms` arms that are numbered from `first`."""
    try:
        place = operator.index(arm) - first
    except TypeError:
        place = -1
    if not 0 <= place < arms:
        raise InputError(
            f"arm {checks.shown(arm)} does not exist; "
            f"arms are the whole numbers from {first} to {first + arms - 1}"
        )
    return place
