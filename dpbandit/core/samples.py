"""A store for the samples of consecutive rounds."""

from typing import NamedTuple

import numpy as np

from dpbandit.core.rule import row_index
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper


class Samples(NamedTuple):
    """The played arm's feature row, the arm and its reward, for the rounds from `start`."""

    rows: Floats
    arms: Ints
    rewards: Floats
    start: int

    @classmethod
    def empty(cls, rounds: range, dim: int) -> "Samples":
        n = len(rounds)
        return cls(np.zeros((n, dim)), np.zeros(n, np.int64), np.zeros(n), rounds.start)


@helper
def keep(samples: Samples, context: Floats, arm: int, reward: float, t: int) -> None:
    """Store round t, unless it is past those that `samples` is for."""
    i = t - samples.start
    if i < len(samples.arms):
        source, target = context[row_index(arm, len(context))], samples.rows[i]
        for j in range(source.size):
            target[j] = source[j]
        samples.arms[i] = arm
        samples.rewards[i] = reward
