"""A private median on a fixed grid, by the exponential mechanism."""

from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.privacy.selection import gumbel_top

SPAN = 2.0  # replacing a user moves each score by at most 1, up or down


class Median(NamedTuple):
    """How many users' values fall nearest to each point of an increasing, public grid."""

    grid: Floats
    counts: Floats

    @classmethod
    def empty(cls, grid: Floats) -> "Median":
        return cls(grid, np.zeros(len(grid)))

    def choose(self, scale: float, log_prior: Floats, rng: np.random.Generator) -> float:
        """A grid point near the median, with a loss range of SPAN / scale. The prior is public."""
        through = np.cumsum(self.counts)
        scores = -np.maximum(through - self.counts, through[-1] - through)  # the fuller side
        self.counts.fill(0)
        return float(self.grid[gumbel_top(scores + scale * log_prior, 1, scale, rng)[0]])


@helper
def add_value(median: Median, value: float) -> None:
    """Count one user, at one point whatever the value."""
    grid = median.grid
    above = min(max(int(np.searchsorted(grid, value)), 1), grid.size - 1)
    nearer_below = value - grid[above - 1] < grid[above] - value
    median.counts[above - 1 if nearer_below else above] += 1
