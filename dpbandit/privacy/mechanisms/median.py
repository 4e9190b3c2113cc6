"""A private median on a public grid, by the exponential mechanism."""

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.release import noisy_top


def median_charge(name: str, mu: float, rounds: range) -> Charge:
    """Replacing, adding or removing a value moves each score by at most 1, so the span is 2."""
    return Charge.gumbel(name, 2.0, mu, rounds)


def median_scores(values: Floats, grid: Floats) -> Floats:
    """For each point, minus the number of values on its fuller side, once rounded to the grid."""
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, values)
    counts = np.bincount(nearest, minlength=len(grid))
    through = np.cumsum(counts)
    return np.asarray(-np.maximum(through - counts, len(values) - through), float)


def median(
    values: Floats, grid: Floats, log_prior: Floats, charge: Charge, rng: np.random.Generator
) -> float:
    """A point of an increasing grid near the values' median. The prior is public."""
    scores = median_scores(values, grid) + log_prior * max(charge.scale, 1e-3)  # it settles ties
    return float(grid[noisy_top(scores, charge, rng)[0]])
