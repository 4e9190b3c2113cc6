"""Clipping, which bounds what one user adds to a sum, whatever the input."""

import math

from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.numerics.vectors import norm
from dpbandit.privacy.accounting.budget import Budget

LARGEST_CLIP = 1e140  # no sum overflows, nor its square


def checked_clip(clip: float, budget: Budget) -> float:
    """A clip, which may be infinite only if there is no noise."""
    if budget.epsilon == math.inf and clip == math.inf:
        return LARGEST_CLIP
    return checks.number("clip", clip, above=0, least=1e-140, most=LARGEST_CLIP)


def checked_input(row: int, vector: ArrayLike, shape: tuple[int, ...]) -> tuple[int, Floats]:
    """A row of sums of that shape, and a copy of a vector that fits it."""
    index, values = checks.integer("row", row, most=shape[0] - 1), checks.floats("vector", vector)
    if values.shape != shape[1:]:
        raise InputError(f"the vector has shape {values.shape}; it must be {shape[1:]}")
    return index, values.copy()


@helper
def add_clipped(total: Floats, vector: Floats, weight: float, bound: float, order: float) -> None:
    """Add `weight * vector` to `total`, shrunk if its norm of that order exceeds `bound`.

    An input that has overflowed or is not a number adds nothing. Nor does one so long that the
    shrinking factor would be subnormal, where rounding could double it.
    """
    length = norm(vector, order)
    if not 1e-280 < length < min(1e280, 1e300 * bound) or math.isnan(weight):
        return
    factor = math.copysign(min(abs(weight), bound / length), weight)
    if math.isfinite(factor):
        for j in range(vector.size):
            total[j] += factor * vector[j]


@helper
def clamp(value: float, bound: float) -> float:
    """The nearest number in [-bound, bound]; 0 for NaN."""
    return 0.0 if math.isnan(value) else min(max(value, -bound), bound)
