"""A private summary of a batch of values whose size is unknown: level, spread and reach.

Each figure is one choice by the exponential mechanism, on a grid that depends on public values and
on earlier choices alone.
"""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms.median import median_scores
from dpbandit.privacy.release import noisy_top

LARGEST = 1e50
OCTAVES = np.linspace(-30, 30, 241)  # of the spread, from the guess at it
LEVELS = np.linspace(-20, 20, 2561)  # their sinh, in spreads: even near 0, and geometric far out
_REACHES = 2.0 ** np.arange(2, 12, 0.5)  # in spreads; the first stands for "no far values"
_FAR_ODDS = 4.0  # log odds against there being far values


class Summary(NamedTuple):
    """What a batch of values looks like.

    Attributes:
        level: Their median.
        spread: The median distance between two that differ. If normal, about their deviation.
        reach: How far from the level they go, if several lie beyond 4 spreads; else 0.
    """

    level: float
    spread: float
    reach: float


def charges(rounds: range, *, reach: bool = True) -> list[Charge]:
    """The cost of `summarise` to those rounds' users, in relative sizes for a ledger."""
    level = Charge.gumbel("level", 2.0, math.sqrt(0.08), rounds)
    near = [Charge.gumbel("spread", 2.0, math.sqrt(0.2), rounds), level, level]
    return near + [Charge.gumbel("reach", 1.0, math.sqrt(0.64), rounds)] * reach


def summarise(epoch: Epoch, values: Floats, guess: float, rng: np.random.Generator) -> Summary:
    """`guess` is a public guess at the spread, which may be off by a factor of 10,000.

    It looks for a reach only if the epoch has paid for that.
    """

    def choose(name: str, grid: Floats, scores: Floats, log_prior: Floats) -> float:
        charge = epoch.take(name)
        # Without noise, the prior still settles ties.
        return float(grid[noisy_top(scores + log_prior * (charge.scale + 0.1), charge, rng)[0]])

    values = values.clip(-LARGEST, LARGEST)
    distances = np.abs(values[1::2] - values[:-1:2])  # a user is in one pair at most
    grid = guess * 2**OCTAVES
    scores = median_scores(distances[distances > 0], grid)
    spread = choose("spread", grid, scores, -np.abs(OCTAVES) / 2)
    level = 0.0
    for _ in range(2):  # the second choice refines a level that lies far from 0
        grid = level + spread * np.sinh(LEVELS)
        level = choose("level", grid, median_scores(values, grid), -np.abs(LEVELS) / 2)
    if epoch.charges[-1].name != "reach":
        return Summary(level, spread, 0.0)
    far = np.r_[0, _FAR_ODDS + np.log2(_REACHES[1:] / _REACHES[0])]
    scores = reach_scores(np.abs(values - level), spread * _REACHES)
    reach = choose("reach", spread * _REACHES * (far > 0), scores, -far)
    return Summary(level, spread, reach)


def reach_scores(distances: Floats, grid: Floats) -> Floats:
    """Minus the number of distances beyond each point.

    Replacing a distance moves all scores the same way, by at most 1, so the span is 1.
    """
    return np.asarray(-np.count_nonzero(distances[:, None] > grid, axis=0), float)
