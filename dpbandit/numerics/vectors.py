"""Vector arithmetic for compiled code."""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, reduction
from dpbandit.numerics.powers import power


@reduction
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(left.size):
        total += left[j] * right[j]
    return total


@helper
def largest(vector: Floats) -> float:
    """The largest absolute entry, or NaN if there is one."""
    # Without its sign a float orders like its bits, and an integer maximum vectorises.
    bits = 0
    for j in range(vector.size):
        bits = max(bits, int(np.float64(abs(vector[j])).view(np.int64)))
    return float(np.int64(bits).view(np.float64))


@helper
def all_finite(rows: Floats) -> bool:
    for row in range(len(rows)):  # noqa: SIM110 (Numba has no generator expressions)
        if not math.isfinite(largest(rows[row])):
            return False
    return True


@reduction
def norm(vector: Floats, order: float) -> float:
    """The lp norm, with no overflow or underflow in the powers. NaN and infinity pass through."""
    total = 0.0
    if order == 1:
        for j in range(vector.size):
            total += abs(vector[j])
        return total
    if order in (1.5, 2.0, 3.0):
        for j in range(vector.size):
            size = abs(vector[j])
            total += size * (size if order == 2 else size * size if order == 3 else math.sqrt(size))
        if 1e-250 < total < math.inf:  # so no term that matters has left the range of floats
            return math.sqrt(total) if order == 2 else math.pow(total, 1 / order)
    return _careful_norm(vector, order)


@reduction
def _careful_norm(vector: Floats, order: float) -> float:
    top, total = largest(vector), 0.0
    if order == math.inf or top == 0 or not math.isfinite(top):
        return top
    for j in range(vector.size):
        total += power(_share(vector[j], top), order)
    return top * math.pow(total, 1 / order)


@helper
def _share(value: float, top: float) -> float:
    """A quotient that a reduction may not regroup."""
    return abs(value) / top
