"""What the compiled loop needs beyond a plain run: masks, replay, users and late rewards."""

from typing import NamedTuple

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Bools, Floats, Ints
from dpbandit.numerics.jit import helper

NOTHING = np.zeros(0, np.int64)
NO_MASKS = np.zeros((0, 0), bool)


class Held(NamedTuple):
    """Rounds that have been played and not yet learned from, by slot."""

    contexts: Floats  # (slots, rows, dim)
    arms: Ints
    rewards: Floats
    users: Ints

    @classmethod
    def empty(cls, problem: Problem, slots: int = 1) -> "Held":
        arms, users = np.zeros((2, slots), np.int64)
        return cls(np.zeros((slots, problem.rows, problem.dim)), arms, np.zeros(slots), users)

    def with_room(self, problem: Problem, slots: int) -> "Held":
        """The same rounds, in at least that many slots."""
        if slots <= len(self.arms):
            return self
        larger = Held.empty(problem, slots + slots // 2)  # untouched pages cost no memory
        for new, old in zip(larger, self, strict=True):
            new[: len(old)] = old
        return larger


class Extras(NamedTuple):
    """Each of `masks`, `logged` and `users` has an entry for each row of a block, or none."""

    held: Held
    masks: Bools = NO_MASKS
    logged: Ints = NOTHING
    users: Ints = NOTHING  # as indices into `visits`
    visits: Ints = NOTHING
    limit: int = 0  # on a user's visits, if there are users


@helper
def hold(extras: Extras, slot: int, row: int, context: Floats, arm: int, reward: float) -> None:
    held = extras.held
    for i in range(len(context)):
        source, target = context[i], held.contexts[slot, i]
        for j in range(source.size):
            target[j] = source[j]
    held.arms[slot], held.rewards[slot] = arm, reward
    if len(extras.users):
        held.users[slot] = extras.users[row]
