"""Powers and exponentials for compiled loops, good to about 13 digits.

The C library's take one number at a time. These are plain arithmetic, so a loop over them uses
vector instructions and runs several times as fast.
"""

import math

import numpy as np

from dpbandit.numerics.jit import inlined

# Added to a whole number, this leaves it in the low bits. Before AVX-512, conversions between
# floats and integers do not vectorise.
_CARRIER = 1.5 * 2**52
_CARRIER_BITS, _ONE_BITS, _ROOT_HALF_BITS = np.array([_CARRIER, 1, math.sqrt(0.5)]).view(np.uint64)
_FRACTION = np.uint64(52)  # bits
_LOG_SERIES = np.array([2 / math.log(2) / k for k in range(17, 0, -2)])
_EXP_SERIES = np.array([math.log(2) ** k / math.factorial(k) for k in range(11, -1, -1)])


@inlined
def exp2(exponent: float) -> float:
    """2 to a power below 1,000. A power under -500 gives 0."""
    bounded = max(exponent, -500.0)
    carried = np.float64(bounded + _CARRIER)
    whole = carried - _CARRIER
    total = 0.0
    for k in range(_EXP_SERIES.size):
        total = total * (bounded - whole) + _EXP_SERIES[k]
    doubling = np.uint64((carried.view(np.uint64) << _FRACTION) + _ONE_BITS).view(np.float64)
    return float(total * doubling) if exponent >= -500 else 0.0


@inlined
def power(base: float, exponent: float) -> float:
    """base^exponent for base >= 0 and exponent > 0. A base under 1e-300 gives 0."""
    bits = np.float64(base).view(np.uint64)
    biased = (bits + (_ONE_BITS - _ROOT_HALF_BITS)) >> _FRACTION
    whole = np.uint64(_CARRIER_BITS + biased).view(np.float64) - (_CARRIER + 1023)
    near_one = np.uint64(bits + _ONE_BITS - (biased << _FRACTION)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    total = 0.0
    for k in range(_LOG_SERIES.size):
        total = total * (ratio * ratio) + _LOG_SERIES[k]
    value = exp2(float(exponent * (whole + ratio * total)))
    return value if base >= 1e-300 else 0.0
