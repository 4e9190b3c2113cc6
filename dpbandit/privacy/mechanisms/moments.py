"""One Gaussian release of all that a Newton step needs, at the price of the gradient alone.

A user with unit features f and a residual u in [-1, 1] adds, to one row,

    u f,    f f' / sqrt(2),    sqrt(2) (1 - |u| - SLACK_OFFSET).

The gradient u f moves furthest when u flips its sign, and then the other two parts do not move.
So all three together have l2 sensitivity 2, like the gradient (docs/privacy/proofs/dp-cfw.md).
"""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.numerics.vectors import norm
from dpbandit.privacy.mechanisms.clipping import clamp

SENSITIVITY = 2.0
SLACK_OFFSET = 0.25  # the sensitivity holds from 0.14 to 0.5


class Moments(NamedTuple):
    """Sums over a batch of users, one row an arm."""

    gradient: Floats  # (rows, size)
    gram: Floats  # (rows, size, size)
    slack: Floats  # (rows,): how far the residuals stay from their clip, less the offset

    @classmethod
    def empty(cls, rows: int, size: int) -> "Moments":
        return cls(np.zeros((rows, size)), np.zeros((rows, size, size)), np.zeros(rows))

    def release(self, mu: float, rng: np.random.Generator) -> "Moments":
        """The sums with noise, under mu-GDP. They are then emptied.

        With s = SENSITIVITY / mu, the noise has deviation s on the gradient and off the Gram
        matrix's diagonal, s sqrt(2) on that diagonal, and s / sqrt(2) on the slack.
        """
        scale, root = SENSITIVITY / mu, math.sqrt(2)
        gram = self.gram + scale * root * rng.standard_normal(self.gram.shape)
        noisy = Moments(
            self.gradient + scale * rng.standard_normal(self.gradient.shape),
            (gram + gram.mT) / 2,
            self.slack + scale / root * rng.standard_normal(self.slack.shape),
        )
        for part in self:
            part.fill(0)
        return noisy


@helper
def add_moments(moments: Moments, row: int, features: Floats, residual: float) -> None:
    """Add one user. `features` is scaled to unit length in place; if it cannot be, nothing adds."""
    length = norm(features, 2.0)
    if not 1e-280 < length < 1e280:
        return
    clipped = clamp(residual, 1.0)
    for j in range(features.size):
        features[j] /= length
    for j in range(features.size):
        entry, products = features[j], moments.gram[row, j]
        moments.gradient[row, j] += clipped * entry
        for k in range(features.size):
            products[k] += entry * features[k]
    moments.slack[row] += 1 - abs(clipped) - SLACK_OFFSET
