"""Accounting from first principles, which shares no code with the package."""

import math
from collections import Counter

import numpy as np
from scipy import optimize, special, stats


def concentrated_epsilon(rho, delta):
    """The conversion of Canonne, Kamath and Steinke (2020), by a general minimiser."""

    def bound(order):
        return order * rho + math.log(1 - 1 / order) - math.log(order * delta) / (order - 1)

    return optimize.minimize_scalar(bound, bounds=(1.001, 1e4), method="bounded").fun


def attained_epsilon(mu, ranges, delta):
    """The epsilon of a mu-GDP release together with Gumbel choices of these loss ranges.

    A choice between two options has a privacy loss of t or t - range. This is the exact epsilon
    for the worst t that is a common fraction of the ranges, so no valid accountant reports less.
    """
    parts = [*np.linspace(0.3, 0.9, 13), 0.95, 0.99]
    return max(_epsilon(max(mu, 1e-6), ranges, part, delta) for part in parts)


def _epsilon(mu, ranges, part, delta):
    losses, chances = np.zeros(1), np.ones(1)
    for width, count in Counter(round(width, 4) for width in ranges if width > 1e-4).items():
        high = math.expm1((part - 1) * width) / math.expm1(-width)
        highs = np.arange(count + 1)
        losses = np.add.outer(losses, width * (count * (part - 1) + highs)).ravel()
        chances = np.outer(chances, stats.binom.pmf(highs, count, high)).ravel()
        losses, groups = np.unique(losses.round(3), return_inverse=True)
        chances = np.bincount(groups, chances)

    def excess(epsilon):
        left = epsilon - losses
        tails = special.ndtr(mu / 2 - left / mu), special.ndtr(-mu / 2 - left / mu)
        return chances @ (tails[0] - np.exp(left) * tails[1]) - delta

    return optimize.brentq(excess, 0, 200, xtol=1e-5) if excess(0) > 0 else 0.0
