"""The medians' grids, in units of a declared bound, and their log priors. They span many orders."""

from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats


class Grid(NamedTuple):
    points: Floats
    log_prior: Floats


def _sizes() -> Grid:
    logs = np.arange(-14, 14, 0.08)
    return Grid(np.exp(logs), -0.78 * np.abs(logs + 1.3))


def _locations() -> Grid:
    """Fine, since a location must be found to within the rewards' spread. Zero is an even bet."""
    logs = np.arange(-9, 11, 0.004)
    points, away = np.exp(logs), np.abs(logs + 0.3)
    prior = np.logaddexp(1.6 - 2 * away, -0.3 * away)  # near the bound, or else anywhere
    prior -= np.log(2 * np.exp(prior).sum())
    return Grid(np.r_[-points[::-1], 0, points], np.r_[prior[::-1], 0, prior])


SIZES, LOCATIONS = _sizes(), _locations()
