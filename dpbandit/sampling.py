"""Normal and uniform numbers in bulk, for compiled code and NumPy code alike.

The methods are NumPy's: SFC64 for the bits, and the ziggurat (Marsaglia and Tsang 2000) for normal
numbers. Here many generators step side by side in vector registers, and the ziggurat has four times
the layers, which makes a draw several times as fast.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dpbandit.arrays import Floats, Ints
from dpbandit.jit import helper, inlined, kernel

Words = NDArray[np.uint64]
LANES, _STEPS = 64, 8  # a refill takes this many words from each generator
# Places in `Sampler.words`. In one array the compiler sees that the parts do not overlap.
_A, _B, _C, _COUNTER = (LANES * (_STEPS + part) for part in range(4))
_AHEAD = _A
LAYERS, TAIL = 1024, 4.038849846109505  # with the tail starting there, the layers end at the peak


def _edges() -> Floats:
    """The half-widths of equal-area layers under exp(-x^2 / 2). The lowest includes the tail."""
    height = math.exp(-(TAIL**2) / 2)
    area = TAIL * height + math.sqrt(math.pi / 2) * math.erfc(TAIL / math.sqrt(2))
    edges = [area / height, TAIL]
    while len(edges) < LAYERS:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


EDGES = _edges()
_HEIGHTS = np.exp(-(EDGES**2) / 2)
# For each layer, and then for its mirror image: a position's unit, and the first one in doubt.
_UNITS = np.r_[EDGES[:-1], -EDGES[:-1]] / 2**52
_LIMITS = np.tile(EDGES[1:] / EDGES[:-1] * 2**52, 2).astype(np.uint64)


class Sampler(NamedTuple):
    """A stream of random words. What is drawn does not depend on how it is split into calls."""

    words: Words  # those drawn ahead, then each generator's a, b and c, then their counter
    used: Ints  # (1,): how many of those drawn ahead

    @classmethod
    def seeded(cls, rng: np.random.Generator) -> "Sampler":
        return cls(rng.integers(2**64, size=_COUNTER + 1, dtype=np.uint64), np.array([_AHEAD]))

    def normal(self, out: Floats, scale: float = 1.0) -> None:
        """Fill a contiguous array with normal numbers of mean 0 and deviation `scale`."""
        fill_normal(self, out.reshape(-1, copy=False), float(scale))

    def uniform(self, out: Floats) -> None:
        """Fill a contiguous array with uniform numbers in [0, 1)."""
        fill_uniform(self, out.reshape(-1, copy=False))


@kernel
def fill_normal(sampler: Sampler, out: Floats, scale: float) -> None:
    """A word picks a layer, a sign and a position. All but 1 in 230 lie plainly under the curve."""
    filled = 0
    while filled < out.size:
        start = _ready(sampler)
        words = sampler.words[start : min(start + out.size - filled, _AHEAD)]
        count = _take_plain(words, out[filled:], scale)
        filled += count
        sampler.used[0] += count
        if count < words.size:
            point = _settle(sampler)
            out[filled] = scale * point
            filled += not math.isnan(point)


@kernel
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
def _take_plain(words: Words, out: Floats, scale: float) -> int:
    """Turn words into numbers until one is in doubt. Returns how many."""
    for j in range(words.size):
        side, position = _split(words[j])
        if position >= _LIMITS[side]:
            return j
        out[j] = np.int64(position) * _UNITS[side] * scale
    return words.size


@helper
def _settle(sampler: Sampler) -> float:
    """The number for a word that is in doubt, or NaN if its point lies above the curve."""
    side, position = _split(_word(sampler))
    layer, point = int(side) % LAYERS, float(position * _UNITS[side])
    if layer == 0:
        return math.copysign(_tail(sampler), point)
    low, high = _HEIGHTS[layer], _HEIGHTS[layer + 1]
    height = low + (high - low) * _fraction(_word(sampler))
    return point if height < math.exp(-point * point / 2) else math.nan


@helper
def _tail(sampler: Sampler) -> float:
    """A normal number beyond `TAIL`, by rejection from an exponential (Marsaglia 1964)."""
    while True:
        excess = -math.log1p(-_fraction(_word(sampler))) / TAIL
        if excess * excess < -2 * math.log1p(-_fraction(_word(sampler))):
            return TAIL + excess


@inlined
def _split(word: np.uint64) -> tuple[np.uint64, np.uint64]:
    return word & np.uint64(2 * LAYERS - 1), word >> np.uint64(12)


@inlined
def _fraction(word: np.uint64) -> float:
    return float(np.int64(word >> np.uint64(11))) * 2.0**-53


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
