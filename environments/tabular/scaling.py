"""Monotone maps from a column's numbers to [-1, 1], declared or fitted on the public rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dpbandit.numerics.arrays import Floats

_TAIL = 0.01  # the share that is winsorised at each end
_LEAST_CORRELATION = 0.9  # with the ranks; normal data has 0.98, exponential data 0.88
_MOST_TABULATED = 2**12


class Scale(NamedTuple):
    """A piecewise linear map that is constant beyond its first and last knots."""

    knots: Floats
    levels: Floats
    method: str

    def __call__(self, values: Floats) -> NDArray[np.float32]:
        """A gap becomes 0."""
        low, high = self.knots[[0, -1]]
        if len(self.knots) > 3 and high - low < _MOST_TABULATED and low % 1 == high % 1 == 0:
            clipped = values.clip(low, high)
            if (clipped == np.rint(clipped)).all():  # the same numbers, without a search for each
                table = self._interpolated(np.arange(low, high + 1))
                return np.asarray(table[(clipped - low).astype(np.intp)])
        return self._interpolated(values)

    def _interpolated(self, values: Floats) -> NDArray[np.float32]:
        scaled: NDArray[np.float32]
        scaled = np.interp(values, self.knots, self.levels).astype(np.float32).clip(-1, 1)
        scaled[np.isnan(values)] = 0
        return scaled


def linear_scale(low: float, high: float, method: str) -> Scale:
    return Scale(np.array([low, low / 2 + high / 2, high]), np.array([-1.0, 0, 1]), method)


def fitted_scale(sample: Floats) -> Scale:
    """The winsorised values, or their ranks where outliers or skew would flatten most of them.

    Either way the sample's mean goes to 0, and its farthest value to 1 or -1.
    """
    sample = np.sort(sample[~np.isnan(sample)])
    if not sample.size or sample[0] == sample[-1]:
        value = sample[0] if sample.size else 0.0
        return linear_scale(value - 1, value + 1, "constant in the public rows")
    tail = int(_TAIL * len(sample))
    ends = sample[[tail, -1 - tail] if sample[tail] < sample[-1 - tail] else [0, -1]]
    size = float(np.abs(ends).max())  # dividing by it keeps sums finite
    winsorised = sample.clip(*ends) / size
    ranks = (sample.searchsorted(sample, "left") + sample.searchsorted(sample, "right")) / 2
    if _correlation(winsorised, ranks) > _LEAST_CORRELATION:
        centre = float(winsorised.mean())
        reach = float(np.abs(ends / size - centre).max())
        low, high = np.nan_to_num([(centre - reach) * size, (centre + reach) * size])
        return linear_scale(low, high, "scaled linearly")
    knots, first = np.unique(sample, return_index=True)
    levels = ranks[first] - ranks.mean()
    return Scale(knots, levels / np.abs(levels).max(), "scaled by rank")


def _correlation(x: Floats, y: Floats) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float((x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum()))
