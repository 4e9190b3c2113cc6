"""The features' centre and spread, from released means of unit vectors."""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.rounds import DIRECTION_WEIGHT, SIZE_WEIGHT

# Deviations of noise that a shift must exceed to be believed: the first one, and later ones.
_FIRST_EVIDENCE, _LATER_EVIDENCE = 3.0, 1.5
_SIZE_VARIANCE = 0.1  # of the spread's logarithm, before a release
_NEGLIGIBLE = 0.05  # of the features' mean square, in a shift
_VISIBLE = 0.1  # centring goes on until a common shift of that much would show


class Move(NamedTuple):
    shift: Floats
    spread: float
    share: float  # of the features' mean square that the shift removes
    settled: bool


class Centring:
    """Weiszfeld's method for the geometric median, with James-Stein shrinkage of each step.

    Releases are pooled until they show a shift.
    """

    def __init__(self, dim: int) -> None:
        self._weighted, self._precision = np.zeros(dim), 0.0
        self._evidence = _FIRST_EVIDENCE

    def observe(self, drift: Floats, users: int, noise: float, spread: float) -> Move:
        dim = len(self._weighted)
        precision = 1 / ((noise / (DIRECTION_WEIGHT * users)) ** 2 + 1 / (dim * users))
        self._weighted += precision * drift[:-1] / (DIRECTION_WEIGHT * users)
        self._precision += precision
        variance = 1 / self._precision
        believed = _believed(self._weighted * variance, variance, self._evidence)
        if believed.any():
            self._weighted[:], self._precision, self._evidence = 0, 0.0, _LATER_EVIDENCE

        log_size, size_noise = drift[-1] / (SIZE_WEIGHT * users), noise / (SIZE_WEIGHT * users)
        size = spread * math.exp(log_size * _SIZE_VARIANCE / (_SIZE_VARIANCE + size_noise**2))
        share = min(float(believed @ believed), 0.9)
        telling = _FIRST_EVIDENCE**2 * variance < _VISIBLE
        settled = telling and share < _NEGLIGIBLE and abs(log_size) < 0.6 + size_noise
        return Move(believed * size * math.sqrt(dim), size * math.sqrt(1 - share), share, settled)


def _believed(direction: Floats, variance: float, evidence: float) -> Floats:
    """The part that all features share is judged apart, since it is known far more precisely."""
    dim, common = len(direction), direction.mean()
    rest = direction - common
    believed = np.zeros(dim)
    if dim * common**2 > evidence**2 * variance:
        believed += common - variance / (dim * common)
    excess = rest @ rest - (dim - 1) * variance
    if excess > (1 + evidence) * variance * math.sqrt(2 * dim):
        believed += rest * excess / (rest @ rest)
    return believed
