"""One Gaussian release of all that a Newton step needs, at the price of the gradient alone.

A user with features f, of length at most 1, and a residual u in [-1, 1] adds to one row

    u f,    f f' / sqrt(2),    sqrt(2) (3/4 - |u|),    0.6.

An outlier, whose |u| is 1, adds these with f halved, and 1.1 to one bin of a histogram. The
gradient u f moves furthest when u flips its sign, and then nothing else moves. So the whole has l2
sensitivity 2, like the gradient (docs/privacy/proofs/dp-cfw.md).
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper
from dpbandit.numerics.vectors import dot
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import clamp
from dpbandit.privacy.release import noisy

BINS = 48
INLIER = -1  # in place of a bin
SLACK_OFFSET = 0.75
SLACK_WEIGHT, COUNT_WEIGHT, OUTLIER_WEIGHT = math.sqrt(2), 0.6, 1.1
_SENSITIVITY = 2.0
_SLACK, _COUNT, _GRADIENT = BINS, BINS + 1, BINS + 2  # where these begin in a row


class NoisyMoments(NamedTuple):
    """Unweighted sums, one row an arm. Each one's noise is `noise` over its weight."""

    gradient: Floats  # (rows, size)
    gram: Floats  # (rows, size, size); its noise is sqrt(2) times as large on the diagonal
    slack: Floats  # (rows,): of SLACK_OFFSET - |u|
    users: Floats  # (rows,)
    outliers: Floats  # (rows, BINS)
    noise: float


class Moments(NamedTuple):
    """Weighted sums over a batch of users, one row an arm. The Gram matrix is a packed triangle."""

    totals: Floats
    size: int  # of f

    @classmethod
    def empty(cls, rows: int, size: int) -> "Moments":
        return cls(np.zeros((rows, _GRADIENT + size + size * (size + 1) // 2)), size)

    @staticmethod
    def charge(name: str, mu: float, rounds: range, carry: float) -> Charge:
        return Charge.gaussian(name, _SENSITIVITY, mu, rounds, carry)

    def carry_from(self, earlier: "Moments", weights: Floats) -> None:
        """Begin with the last batch's gradients, each row's times at most `Epoch.carried`."""
        span = slice(_GRADIENT, _GRADIENT + earlier.size)
        self.totals[:, span] = weights[:, None] * earlier.totals[:, span]

    def release(self, charge: Charge, rng: np.random.Generator) -> NoisyMoments:
        sums, start = noisy(self.totals, charge, rng), _GRADIENT + self.size
        indices, weights = _triangle(self.size)
        return NoisyMoments(
            sums[:, _GRADIENT:start],
            sums[:, start:][:, indices] * weights,
            sums[:, _SLACK] / SLACK_WEIGHT,
            sums[:, _COUNT] / COUNT_WEIGHT,
            sums[:, :BINS] / OUTLIER_WEIGHT,
            charge.scale,
        )


@functools.lru_cache(maxsize=64)
def _triangle(size: int) -> tuple[Ints, Floats]:
    """Each entry's index in a packed triangle, and the factor that undoes its weight."""
    i, j = np.indices((size, size))
    row = np.maximum(i, j)
    return row * (row + 1) // 2 + np.minimum(i, j), np.where(i == j, math.sqrt(2), 1.0)


@helper
def add_moments(moments: Moments, row: int, features: Floats, residual: float, bin_: int) -> None:
    """Add one user. Missing features are 0. The rest are scaled in place, unless they overflow."""
    squares = dot(features, features)
    if not squares < 1e280:
        return
    totals, start = moments.totals[row], _GRADIENT + moments.size
    factor, clipped = 1 / math.sqrt(max(squares, 1.0)), clamp(residual, 1.0)
    if 0 <= bin_ < BINS:
        totals[bin_] += OUTLIER_WEIGHT
        factor, clipped = factor / 2, math.copysign(1.0, clipped)
    totals[_SLACK] += SLACK_WEIGHT * (SLACK_OFFSET - abs(clipped))
    totals[_COUNT] += COUNT_WEIGHT
    for i in range(min(features.size, moments.size)):
        features[i] = entry = factor * features[i]
        totals[_GRADIENT + i] += clipped * entry
        products = totals[start : start + i + 1]
        for j in range(i):  # each stands for two entries of the matrix
            products[j] += entry * features[j]
        products[i] += entry * entry / math.sqrt(2)
        start += i + 1
