"""One Gaussian release of where feature rows point from a centre, and how long they are.

A user adds the positive and negative parts of their unit row, and a count shared between the two
nearest octaves of its length. That vector has no negative entry and length at most 1, so two of
them are at most sqrt(2) apart.
"""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.numerics.vectors import dot
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.release import noisy

REACH = 16  # octaves of length, either way from the expected one
DIRECTION_WEIGHT, LENGTH_WEIGHT = 0.8, 0.6
_BINS = 2 * REACH + 2


class NoisySurvey(NamedTuple):
    """Unweighted sums. Each one's noise is `noise` over its weight."""

    positive: Floats  # (dim,)
    negative: Floats
    lengths: Floats  # from -REACH octaves on
    noise: float


class Survey(NamedTuple):
    totals: Floats
    length: float  # that a row is expected to have

    @classmethod
    def empty(cls, dim: int, length: float) -> "Survey":
        return cls(np.zeros(_BINS + 2 * dim), length)

    @staticmethod
    def charge(name: str, mu: float, rounds: range) -> Charge:
        return Charge.gaussian(name, math.sqrt(2), mu, rounds)

    def release(self, charge: Charge, rng: np.random.Generator) -> NoisySurvey:
        sums = noisy(self.totals, charge, rng)
        positive, negative = sums[_BINS:].reshape(2, -1) / DIRECTION_WEIGHT
        return NoisySurvey(positive, negative, sums[:_BINS] / LENGTH_WEIGHT, charge.scale)


@helper
def add_row(survey: Survey, row: Floats) -> None:
    """Add one user's centred row. One that is 0, or has overflowed, adds nothing."""
    squares, totals = dot(row, row), survey.totals
    if not 1e-280 < squares < 1e280:
        return
    length = math.sqrt(squares)
    position = min(max(math.log2(length / survey.length) + REACH, 0.0), 2.0 * REACH)
    below = int(position)
    totals[below] += LENGTH_WEIGHT * (below + 1 - position)
    totals[below + 1] += LENGTH_WEIGHT * (position - below)
    for j in range(row.size):
        entry = row[j] * (DIRECTION_WEIGHT / length)
        totals[_BINS + j] += max(entry, 0.0)
        totals[_BINS + row.size + j] += max(-entry, 0.0)
