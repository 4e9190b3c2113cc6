"""The noise shapes of the linear environment other than the normal: mean 0 and variance 1."""

import math
from collections.abc import Callable

import numpy as np

from dpbandit.numerics.arrays import Floats

Shape = tuple[int, ...]
_RARE = 0.02  # the chance of a rare event


def _lognormal(rng: np.random.Generator, shape: Shape) -> Floats:
    return (rng.lognormal(size=shape) - math.exp(0.5)) / math.sqrt(math.e * (math.e - 1))


def _rare(rng: np.random.Generator, shape: Shape) -> Floats:
    return ((rng.random(shape) < _RARE) - _RARE) / math.sqrt(_RARE * (1 - _RARE))


STANDARD: dict[str, Callable[[np.random.Generator, Shape], Floats]] = {
    "exponential": lambda rng, shape: rng.standard_exponential(shape) - 1,
    "lognormal": _lognormal,
    "student": lambda rng, shape: rng.standard_t(3, shape) / math.sqrt(3),
    "rare-gain": _rare,
    "rare-loss": lambda rng, shape: -_rare(rng, shape),
}
