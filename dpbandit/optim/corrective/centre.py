"""The features' centre and spread, from a released mean of unit vectors."""

import math
from typing import NamedTuple

from dpbandit.arrays import Floats
from dpbandit.optim.corrective.rounds import DIRECTION_WEIGHT, SIZE_WEIGHT

# Deviations of noise that a shift must exceed to be believed: the first one, and later ones.
_FIRST_EVIDENCE, _LATER_EVIDENCE = 3.0, 1.5
_SIZE_VARIANCE = 0.1  # of the spread's logarithm, before a release
_SETTLED = 0.05  # of the features' mean square, in a shift that ends the centring


class Move(NamedTuple):
    shift: Floats
    spread: float
    share: float  # of the features' mean square that the shift removes
    settled: bool


def recentre(drift: Floats, users: int, noise: float, spread: float, moved: bool) -> Move:
    """One step of Weiszfeld's method towards the geometric median, with James-Stein shrinkage.

    The shift that all features share is judged apart, since it is known far more precisely.
    """
    dim, evidence = len(drift) - 1, _LATER_EVIDENCE if moved else _FIRST_EVIDENCE
    direction = drift[:-1] / (DIRECTION_WEIGHT * users)
    variance = (noise / (DIRECTION_WEIGHT * users)) ** 2 + 1 / (dim * users)
    common = direction.mean()
    rest = direction - common
    believed = 0 * rest
    if dim * common**2 > evidence**2 * variance:
        believed += common - variance / (dim * common)
    excess = rest @ rest - (dim - 1) * variance
    if excess > (1 + evidence) * variance * math.sqrt(2 * dim):
        believed += rest * excess / (rest @ rest)

    log_size, size_noise = drift[-1] / (SIZE_WEIGHT * users), noise / (SIZE_WEIGHT * users)
    size = spread * math.exp(log_size * _SIZE_VARIANCE / (_SIZE_VARIANCE + size_noise**2))
    share = min(float(believed @ believed), 0.9)
    settled = share < _SETTLED and abs(log_size) < 0.6 + size_noise
    return Move(believed * size * math.sqrt(dim), size * math.sqrt(1 - share), share, settled)
