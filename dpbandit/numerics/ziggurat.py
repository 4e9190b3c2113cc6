"""The tables of the ziggurat method (Marsaglia and Tsang 2000), for exp(-|x|^r / r) with r >= 2.

Layers of equal area cover the curve. The lowest is a rectangle with an exponential tail, and the
highest may pass the peak. A uniform point of a uniform layer is kept if it lies under the curve.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dpbandit.numerics.arrays import Floats

LAYERS, POSITIONS = 1024, 2**52


class Ziggurat(NamedTuple):
    """`units` and `limits` have an entry for each layer, and then one for its mirror image."""

    order: float  # r
    tail: float  # where the lowest layer's rectangle ends
    heights: Floats  # the layers' boundaries
    units: Floats  # the distance between a layer's positions
    limits: NDArray[np.uint64]  # the first position that may lie above the curve


@functools.lru_cache
def ziggurat(order: float) -> Ziggurat:
    """Bisects on the lowest layer's height until the number of layers is right."""
    low, high = 1e-6, 1e-2
    while True:
        lowest = (low + high) / 2
        edges, heights = _stack(order, lowest)
        if len(edges) == LAYERS:
            break
        low, high = (lowest, high) if len(edges) > LAYERS else (low, lowest)
    widths = np.array(edges)
    limits = (np.append(widths[1:], 0) / widths * POSITIONS).astype(np.uint64)
    units = np.append(widths, -widths) / POSITIONS
    return Ziggurat(order, edges[1], np.array(heights), units, np.tile(limits, 2))


def _stack(order: float, lowest: float) -> tuple[list[float], list[float]]:
    """The layers' half-widths and boundaries. The lowest one's width stands for its tail too."""

    def edge(height: float) -> float:
        return math.pow(-order * math.log(height), 1 / order)

    edges, heights = [edge(lowest) + edge(lowest) ** (1 - order)], [0.0, lowest]
    while heights[-1] < 1:
        edges.append(edge(heights[-1]))
        heights.append(heights[-1] + edges[0] * lowest / edges[-1])
    return edges, heights
