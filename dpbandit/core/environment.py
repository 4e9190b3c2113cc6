"""The base of environments that draw their rounds in blocks."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.choice import checked_masks, require_on_offer
from dpbandit.core.feedback.arrivals import MASK, USER
from dpbandit.core.feedback.users import checked_users
from dpbandit.core.origin import Origin
from dpbandit.core.problem import Problem
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Bools, Floats, Ints
from dpbandit.numerics.jit import in_place

_BLOCK_FLOATS = 2**18  # a block stays in the processor's cache
_BLOCK_ROUNDS = 4096
LOGGED_ARM, ACCEPTED, GROUP = "logged_arm", "accepted", "group"
GROUPS = 32
Drawn = (
    tuple[ArrayLike, ArrayLike, ArrayLike]
    | tuple[ArrayLike, ArrayLike, ArrayLike, Mapping[str, ArrayLike]]
)


class Block(NamedTuple):
    """Consecutive rounds of a stream."""

    contexts: Floats  # (rounds, *context shape)
    rewards: Floats  # (rounds, arms)
    regrets: Floats  # (rounds, arms): the best mean reward on offer less each arm's
    uniform_regrets: Floats  # (rounds,): the mean of `regrets` over the arms on offer
    masks: Bools | None = None  # (rounds, arms): the arms on offer
    users: NDArray[Any] | None = None  # (rounds,): their ids
    logged: Ints | None = None  # (rounds,): in a replay, the one arm for which a row counts, or -1
    groups: Ints | None = None  # (rounds,): in a replay, each row's group

    def part(self, start: int, stop: int) -> "Block":
        return Block._make(None if field is None else field[start:stop] for field in self)


class BanditEnv(gym.Env[Floats, Any]):
    """One long episode whose contexts do not depend on the actions.

    A subclass passes its `Problem` to this constructor and supplies `draw`, and `setup` if a seed
    also picks an instance. `step` and `next_block` serve from the same draws, whose sizes depend
    on the problem alone, so one seed gives one stream however it is read.

    Attributes:
        problem: The public facts, which agents receive.
        rng: The generator for `draw`. `reset` makes it anew.
        rounds_drawn: How many rounds precede the ones that `draw` is asked for.
        origin: What results say of the data that the rounds come from, if they do.
    """

    origin: Origin | None = None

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
        self.rounds_drawn = self._accepted = 0
        self._block = Block(*np.empty((4, 0)))
        self._arms, self._cursor = problem.arms, 0
        self._plain = 0  # the block's rows before this one have no detail, and a row after them

    @property
    def _replayed(self) -> bool:
        return self._accepted == self.problem.horizon

    @property
    def rounds_played(self) -> int:
        return self.rounds_drawn - len(self._block.rewards) + self._cursor

    @property
    def length(self) -> int:
        """The rows that `draw` gives in all. A replay has more rows than rounds."""
        return self.problem.horizon

    def setup(self, rng: np.random.Generator) -> None:
        """Pick the instance, such as the true parameters. Every `reset` calls this."""

    def draw(self, n: int) -> Drawn:
        """The next n rounds: contexts, each arm's mean reward, and each arm's reward.

        A dict may follow, with an entry for each round under any of these keys, in every call:
        "action_mask", the arms on offer; "user", whose round it is; and, to replay a log,
        "logged_arm", the one arm for which the row counts as a round, or -1 for none, and "group",
        which of `GROUPS` fixed, random groups the row's person is in.
        """
        raise NotImplementedError(f"{type(self).__name__} must define draw(n)")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=None if seed is None else checks.integer("seed", seed))
        episode = self.np_random.integers(2**63)
        self.rng = generator(episode, "rounds")
        self.rounds_drawn = self._accepted = 0
        self.setup(generator(episode, "instance"))
        self._refill()
        return self._block.contexts[0].copy(), self._described({}, 0)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Play an arm. The last round repeats its context, since no other user follows."""
        arm, block, row = checked_arm(action, 0, self._arms), self._block, self._cursor
        if row >= self._plain and (row == len(block.rewards) or self._replayed):
            raise self._ended()
        regret, uniform_regret = block.regrets.item(row, arm), block.uniform_regrets.item(row)
        info: dict[str, Any] = {"regret": regret, "uniform_regret": uniform_regret}
        reward = block.rewards.item(row, arm)
        if row < self._plain:
            self._cursor = row = row + 1
            return block.contexts[row].copy(), reward, False, False, info
        *_, masks, users, logged, groups = block
        if masks is not None:
            require_on_offer(arm, masks[row])
        if logged is not None:  # a log tells no regret
            info = {ACCEPTED: logged.item(row) == arm}
            info |= {} if groups is None else {GROUP: groups.item(row)}
            self._accepted += info[ACCEPTED]
        truncated = self._replayed or self._advance(1)
        following = row if truncated else self._cursor
        if masks is not None or users is not None:
            self._described(info, following)
        return self._block.contexts[following].copy(), reward, False, truncated, info

    def next_block(self, most: int = _BLOCK_ROUNDS) -> Block:
        """Take from 1 to `most` rounds at once, in place of as many calls to `step`."""
        start, stop = self._cursor, min(self._cursor + most, len(self._block.rewards))
        if start == stop:
            raise self._ended()
        block = self._block.part(start, stop)
        self._advance(stop - start)
        return block

    def _described(self, info: dict[str, Any], row: int) -> dict[str, Any]:
        """`info`, with what belongs to the observation that it comes with."""
        if self._block.masks is not None:
            info[MASK] = self._block.masks[row].astype(np.int8)  # as `Discrete.sample` takes it
        if self._block.users is not None:
            info[USER] = self._block.users.item(row)
        return info

    def _advance(self, rounds: int) -> bool:
        """Move on, and say whether the episode is over."""
        self._cursor += rounds
        if self._cursor < len(self._block.rewards):
            return False
        if self.rounds_drawn == self.length:
            return True
        self._refill()
        return False

    def _refill(self) -> None:
        problem = self.problem
        fitting = max(1, _BLOCK_FLOATS // (problem.rows * problem.dim + problem.arms))
        n = min(fitting, _BLOCK_ROUNDS, self.length - self.rounds_drawn)
        contexts, means, rewards, *more = self.draw(n)
        contexts = self._drawn("contexts", contexts, (n, *problem.context_shape))
        means = checks.finite("means", self._drawn("means", means, (n, problem.arms)))
        rewards = self._drawn("rewards", rewards, (n, problem.arms))
        masks, *details = self._details(n, dict(*more))
        regrets = np.empty(means.shape), np.empty(n)
        _fill_regrets(means, masks, *regrets)
        self._block = Block(contexts, rewards, *regrets, masks, *details)
        self._cursor, self._plain = 0, 0 if any(more) else n - 1
        self.rounds_drawn += n

    def _details(self, n: int, given: Mapping[str, Any]) -> list[Any]:
        """The checked masks, users, logged arms and groups, each None if there are none."""
        readers: dict[str, Callable[[Any], Any]] = {
            MASK: lambda masks: checked_masks(masks, (n, self.problem.arms)),
            USER: lambda users: checked_users(users, n),
            LOGGED_ARM: lambda arms: self._drawn("logged arms", arms, (n,)).astype(np.int64),
            GROUP: lambda groups: self._drawn("groups", groups, (n,)).astype(np.int64),
        }
        for key in given:
            checks.choice(f"{type(self).__name__}.draw's key", key, readers)
        details = [read(given[key]) if key in given else None for key, read in readers.items()]
        for key, now, before in zip(readers, details, self._block[-len(readers) :], strict=True):
            if self.rounds_drawn and (now is None) != (before is None):
                raise InputError(f"{type(self).__name__}.draw gave {key!r} in some calls only")
        return details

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
        if self._block.logged is not None and self._accepted < self.problem.horizon:
            return InputError(
                f"the log ran out before {self.problem.horizon:,} rows were accepted; "
                "check that its propensities are the probabilities of the actions taken"
            )
        return InputError(f"the horizon of {self.problem.horizon} rounds is over; call reset")


@in_place
def _fill_regrets(means: Floats, masks: Bools | None, regrets: Floats, uniform: Floats) -> None:
    """Each arm's regret, which is 0 if it is not on offer, and uniform play's."""
    rows, arms = means.shape
    for row in range(rows):
        best, total, offered = -math.inf, 0.0, 0
        for arm in range(arms):
            mean = means[row, arm] if masks is None or masks[row, arm] else -math.inf
            best = mean if mean > best else best
        for arm in range(arms):
            on_offer = True if masks is None else masks[row, arm]
            regrets[row, arm] = regret = (best - means[row, arm]) * on_offer
            total += regret
            offered += on_offer
        uniform[row] = total / offered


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
