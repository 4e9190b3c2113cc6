"""The features' centre and spread, from a released mean of unit vectors."""

import math
from typing import NamedTuple

from dpbandit.arrays import Floats
from dpbandit.optim.corrective.rounds import DIRECTION_WEIGHT, SIZE_WEIGHT

_EVIDENCE = 3.0  # deviations of noise that a shift must exceed to be believed
_SIZE_VARIANCE = 0.1  # of the spread's logarithm, before a release
_SETTLED = 0.05  # of the features' mean square, in a shift that ends the centring


class Move(NamedTuple):
    shift: Floats
    spread: float
    share: float  # of the features' mean square that the shift removes
    settled: bool


def recentre(drift: Floats, users: int, noise: float, spread: float) -> Move:
    """One step of Weiszfeld's method towards the geometric median, with James-Stein shrinkage.

    The shift that all features share is judged apart, since it is known far more precisely.
    """
    dim = len(drift) - 1
    direction = drift[:-1] / (DIRECTION_WEIGHT * users)
    variance = (noise / (DIRECTION_WEIGHT * users)) ** 2 + 1 / (dim * users)
    common = direction.mean()
    rest = direction - common
    believed = 0 * rest
    if dim * common**2 > _EVIDENCE**2 * variance:
        believed += common - _EVIDENCE**2 * variance / (dim * common)
    excess = rest @ rest - (dim - 1) * variance
    if excess > _EVIDENCE * variance * math.sqrt(2 * dim):
        believed += rest * excess / (rest @ rest)

    log_size, size_noise = drift[-1] / (SIZE_WEIGHT * users), noise / (SIZE_WEIGHT * users)
    size = spread * math.exp(log_size * _SIZE_VARIANCE / (_SIZE_VARIANCE + size_noise**2))
    share = min(float(believed @ believed), 0.9)
    settled = share < _SETTLED and abs(log_size) < 0.6 + size_noise
    return Move(believed * size * math.sqrt(dim), size * math.sqrt(1 - share), share, settled)
