"""When rewards reach an agent. This is the one place that orders acting and learning.

The order is a sequence of steps. A step s >= 0 plays the next round and holds it in slot s, and
the step ~s learns from the round in that slot. Every loop, compiled or not, follows such steps.
"""

from dataclasses import dataclass

import numpy as np

from dpbandit import checks
from dpbandit.core.problem import MAX_HORIZON, Problem
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Ints

DISTRIBUTIONS = ("fixed", "geometric", "uniform")


@dataclass(frozen=True)
class Feedback:
    """How late rewards come. No delay depends on a context, an arm or a reward.

    Attributes:
        delay: How many more rounds are played before a reward arrives; the mean, if random.
        batch: Rewards that have arrived are handed over after every so many rounds.
        distribution: Of a delay: "fixed", "geometric", or "uniform" from 0 to twice the mean.
    """

    delay: int = 0
    batch: int = 1
    distribution: str = "fixed"

    def __post_init__(self) -> None:
        vars(self).update(
            delay=checks.integer("delay", self.delay, most=MAX_HORIZON),
            batch=checks.integer("batch", self.batch, least=1, most=MAX_HORIZON),
            distribution=checks.choice("distribution", self.distribution, DISTRIBUTIONS),
        )

    @property
    def immediate(self) -> bool:
        return self.delay == 0 and self.batch == 1

    def backlog(self, horizon: int) -> int:
        """About the most rounds that wait for their rewards at once."""
        return min(self.delay + self.batch - 1, horizon)

    def require_memory(self, problem: Problem) -> None:
        size = 8 * self.backlog(problem.horizon) * (problem.rows * problem.dim + 8)
        checks.require_memory("the rounds that wait for their rewards", size)


IMMEDIATE = Feedback()


def at_once(rounds: int) -> Ints:
    """The steps of rounds that are each learned from as soon as they are played."""
    steps = np.zeros(2 * rounds, np.int64)
    steps[1::2] = ~0
    return steps


class Timeline:
    """The steps of one run. They depend on the feedback and the seed alone.

    Attributes:
        slots: How many slots the steps so far need.
    """

    def __init__(self, feedback: Feedback, seed: Seed) -> None:
        self.slots = 1
        self._feedback = feedback
        self._rng = None if feedback.distribution == "fixed" else generator(seed, "delays")
        self._planned = 0
        # For each round that waits, oldest first: its slot, and after how many rounds it is due.
        self._waiting = self._due = np.zeros(0, np.int64)

    def extend(self, rounds: int) -> Ints:
        """The steps of the next rounds, up to the last reward that is due after them.

        Rewards that are due together come in the order in which their rounds were played.
        """
        if self._feedback.immediate:
            return at_once(rounds)
        batch, slots = self._feedback.batch, self._free_slots(rounds)
        earlier = np.arange(self._planned, self._planned + rounds)
        self._planned += rounds
        due = np.append(self._due, ((earlier + self._delays(rounds)) // batch + 1) * batch)
        waiting, ready = np.append(self._waiting, slots), due <= self._planned
        self._waiting, self._due = waiting[~ready], due[~ready]
        # A reward that is due after n rounds precedes the round that n earlier ones precede.
        order = np.append(due[ready], earlier).argsort(kind="stable")
        return np.append(~waiting[ready], slots)[order]

    def _delays(self, rounds: int) -> Ints | int:
        mean = self._feedback.delay
        if self._rng is None:
            return mean
        if self._feedback.distribution == "uniform":
            return self._rng.integers(2 * mean + 1, size=rounds)
        return self._rng.geometric(1 / (mean + 1), rounds) - 1

    def _free_slots(self, count: int) -> Ints:
        self.slots = max(self.slots, len(self._waiting) + count)
        free = np.ones(self.slots, bool)
        free[self._waiting] = False
        return np.flatnonzero(free)[:count]
