"""Normal and uniform numbers in bulk, for compiled code and NumPy code alike.

The methods are NumPy's: SFC64 for the bits, and the ziggurat for normal numbers. Here many
generators step side by side in vector registers, and the ziggurat has four times the layers, which
makes a draw several times as fast.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper, in_place, inlined
from dpbandit.numerics.ziggurat import LAYERS, Ziggurat, ziggurat

Words = NDArray[np.uint64]
LANES, _STEPS = 64, 8  # a refill takes this many words from each generator
# Places in `Sampler.words`. In one array the compiler sees that the parts do not overlap.
_A, _B, _C, _COUNTER = (LANES * (_STEPS + part) for part in range(4))
_AHEAD = _A
_ONE = np.float64(1).view(np.uint64)


class Sampler(NamedTuple):
    """A stream of random words. What is drawn does not depend on how it is split into calls."""

    words: Words  # those drawn ahead, then each generator's a, b and c, then their counter
    used: Ints  # (1,): how many of those drawn ahead
    layers: Ziggurat

    @classmethod
    def seeded(cls, rng: np.random.Generator, order: float = 2.0) -> "Sampler":
        """With an order r above 2, its "normal" numbers have density exp(-|x / scale|^r / r)."""
        words = rng.integers(2**64, size=_COUNTER + 1, dtype=np.uint64)
        return cls(words, np.array([_AHEAD]), ziggurat(float(order)))

    def normal(self, out: Floats, scale: float = 1.0) -> None:
        """Fill a contiguous array with normal numbers of mean 0 and deviation `scale`."""
        fill_normal(self, out.reshape(-1, copy=False), float(scale))

    def uniform(self, out: Floats) -> None:
        """Fill a contiguous array with uniform numbers in [0, 1)."""
        fill_uniform(self, out.reshape(-1, copy=False))


@in_place
def fill_normal(sampler: Sampler, out: Floats, scale: float) -> None:
    """A word picks a layer, a sign and a position. All but 1 in 200 lie plainly under the curve."""
    filled = 0
    while filled < out.size:
        start = _ready(sampler)
        words = sampler.words[start : min(start + out.size - filled, _AHEAD)]
        count = _take_plain(sampler.layers, words, out[filled:], scale)
        filled += count
        sampler.used[0] += count
        if count < words.size:
            point = _settle(sampler)
            out[filled] = scale * point
            filled += not math.isnan(point)


@in_place
def fill_uniform(sampler: Sampler, out: Floats) -> None:
    filled = 0
    while filled < out.size:
        start = _ready(sampler)
        words = sampler.words[start : min(start + out.size - filled, _AHEAD)]
        rest = out[filled:]
        for j in range(words.size):
            rest[j] = _fraction(words[j])
        filled += words.size
        sampler.used[0] += words.size


@inlined
def _take_plain(layers: Ziggurat, words: Words, out: Floats, scale: float) -> int:
    """Turn words into numbers until one is in doubt. Returns how many."""
    for j in range(words.size):
        side, position = _split(words[j])
        if position >= layers.limits[side]:
            return j
        out[j] = np.int64(position) * layers.units[side] * scale
    return words.size


@helper
def _settle(sampler: Sampler) -> float:
    """The number for a word that is in doubt, or NaN if its point lies above the curve."""
    order, tail, heights, units, _ = sampler.layers
    side, position = _split(_word(sampler))
    layer, point = int(side) % LAYERS, float(position * units[side])
    low, high = heights[layer], heights[layer + 1]
    if layer == 0:  # the point moves into the tail, whose height is a share of the rectangle's
        share = 1 - _fraction(_word(sampler))
        point = math.copysign(tail - math.log(share) / tail ** (order - 1), point)
        high *= share
    height = low + (high - low) * _fraction(_word(sampler))
    return point if height < math.exp(-(abs(point) ** order) / order) else math.nan


@inlined
def _split(word: np.uint64) -> tuple[np.uint64, np.uint64]:
    return word & np.uint64(2 * LAYERS - 1), word >> np.uint64(12)


@inlined
def _fraction(word: np.uint64) -> float:
    """The top 53 bits over 2^53. Unlike a conversion to float, this vectorises before AVX-512."""
    leading = np.uint64(_ONE | (word >> np.uint64(12))).view(np.float64) - 1
    return float(leading + (2.0**-53 if word & np.uint64(2048) else 0.0))


@helper
def _word(sampler: Sampler) -> np.uint64:
    word: np.uint64 = sampler.words[_ready(sampler)]
    sampler.used[0] += 1
    return word


@inlined
def _ready(sampler: Sampler) -> int:
    """The place of the next word, after a refill if none is left."""
    if sampler.used[0] == _AHEAD:
        _refill(sampler.words)
        sampler.used[0] = 0
    return int(sampler.used[0])


@helper
def _refill(words: Words) -> None:
    """Step every lane's SFC64 (Doty-Humphrey's small fast chaotic generator)."""
    counter = words[_COUNTER]
    words[_COUNTER] += np.uint64(_STEPS)
    for lane in range(LANES):
        a, b, c = words[_A + lane], words[_B + lane], words[_C + lane]
        for step in range(_STEPS):
            words[step * LANES + lane] = word = a + b + counter + np.uint64(step)
            a, b = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
            c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
        words[_A + lane], words[_B + lane], words[_C + lane] = a, b, c
