"""A private summary of a batch of rewards whose size is unknown: level, spread and reach.

Each figure is one choice by the exponential mechanism, on a grid that depends on public values and
on earlier choices alone.
"""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.release import noisy_top

_LARGEST = 1e50
_OCTAVES = np.linspace(-30, 30, 241)  # of the spread, from the guess at it
_LEVELS = np.linspace(-20, 20, 2561)  # their sinh, in spreads: even near 0, and geometric far out
_REACHES = 2.0 ** np.arange(2, 12, 0.5)  # in spreads; the first stands for "no far rewards"
_FAR_ODDS = 4.0  # log odds against there being far rewards


class Summary(NamedTuple):
    """What a batch of rewards looks like.

    Attributes:
        level: Their median.
        spread: The median distance between two that differ. If normal, about their deviation.
        reach: How far from the level they go, if several lie beyond 4 spreads; else 0.
    """

    level: float
    spread: float
    reach: float


def charges(rounds: range) -> list[Charge]:
    """The cost of `summarise` to those rounds' users, in relative sizes for a ledger."""
    level = Charge.gumbel("rewards' level", 2.0, math.sqrt(0.08), rounds)
    return [
        Charge.gumbel("rewards' spread", 2.0, math.sqrt(0.2), rounds),
        level,
        level,
        Charge.gumbel("rewards' reach", 1.0, math.sqrt(0.64), rounds),
    ]


def summarise(epoch: Epoch, rewards: Floats, guess: float, rng: np.random.Generator) -> Summary:
    """`guess` is a public guess at the spread, which may be off by a factor of a million."""

    def choose(name: str, grid: Floats, scores: Floats, log_prior: Floats) -> float:
        charge = epoch.take(name)
        # Without noise, the prior still settles ties.
        return float(grid[noisy_top(scores + log_prior * (charge.scale + 0.1), charge, rng)[0]])

    rewards = rewards.clip(-_LARGEST, _LARGEST)
    distances = np.abs(rewards[1::2] - rewards[:-1:2])  # a user is in one pair at most
    grid = guess * 2**_OCTAVES
    scores = median_scores(distances[distances > 0], grid)
    spread = choose("rewards' spread", grid, scores, -np.abs(_OCTAVES) / 2)
    level = 0.0
    for _ in range(2):  # the second choice refines a level that lies far from 0
        grid = level + spread * np.sinh(_LEVELS)
        level = choose("rewards' level", grid, median_scores(rewards, grid), -np.abs(_LEVELS) / 2)
    far = np.r_[0, _FAR_ODDS + np.log2(_REACHES[1:] / _REACHES[0])]
    scores = reach_scores(np.abs(rewards - level), spread * _REACHES)
    reach = choose("rewards' reach", spread * _REACHES * (far > 0), scores, -far)
    return Summary(level, spread, reach)


def median_scores(values: Floats, grid: Floats) -> Floats:
    """For each point, minus the number of values on its fuller side, once they are rounded to it.

    Replacing, adding or removing a value moves each score by at most 1, so the span is 2.
    """
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, values)
    counts = np.bincount(nearest, minlength=len(grid))
    through = np.cumsum(counts)
    return -np.maximum(through - counts, len(values) - through).astype(float)


def reach_scores(distances: Floats, grid: Floats) -> Floats:
    """Minus the number of distances beyond each point.

    Replacing a distance moves all scores the same way, by at most 1, so the span is 1.
    """
    return -np.count_nonzero(distances[:, None] > grid, axis=0).astype(float)
