"""What happens to one user's data: it enters the stage's mechanisms, and nothing else."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dpbandit.core import links
from dpbandit.core.rule import row_index
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper, inlined, reduction
from dpbandit.numerics.vectors import dot
from dpbandit.privacy.mechanisms.gaussian import GaussianSum, add_to_sum
from dpbandit.privacy.mechanisms.moments import BINS, INLIER, Moments, add_moments
from dpbandit.privacy.mechanisms.survey import Survey, add_row
from dpbandit.privacy.mechanisms.votes import Votes, add_votes

UNUSED = -1  # a slot that holds no vertex
POISSON_FLOOR = 0.5  # added to a Poisson mean, so that a rare count is not an outlier
_SHORTEST = 0.6  # of whitened features, whose mean square is 1: longer ones enter at unit length
_VOTE_SHARPNESS = 5.0  # votes saturate this much sooner than gradients


class Basis(NamedTuple):
    """The vertex in each slot. Slot 0 is the intercept.

    Vertices are numbered: the features, then the arms' indicators, then the directions.
    """

    centre: Floats  # (dim,): standard features are (x - centre) * factor
    factor: Floats
    indicators: int  # one for each arm where they share a parameter, else none
    height: float  # of an indicator
    directions: Floats  # (count, dim), in standard features
    vertices: Ints  # (models, slots)


class Statistics(NamedTuple):
    """A stage's mechanisms, and the released values that shape what enters them."""

    start: int  # the stage's first round
    link: int
    basis: Basis
    weights: Floats  # (models, slots): residuals are taken against these
    whitening: NDArray[np.float32]  # (models, slots, slots), which is quicker to read
    used: Ints  # (models,): later slots hold nothing
    limits: Floats  # (models, 2): the residual that counts in full; the least of an outlier
    lowest_bin: float  # where the outliers' octaves begin
    rewards: Floats  # the warm-up's, for their median
    moments: Moments
    votes: Votes
    pull: GaussianSum  # the gradient that gives a direction
    survey: Survey
    point: Floats  # scratch: the standard features and the indicators
    values: Floats  # scratch, (2, slots): the vertices' values; the whitened ones


@inlined
def take(stats: Statistics, context: Floats, arm: int, reward: float, t: int) -> float:
    """Take in one user. Returns their gradient's factor on `stats.values[1]`."""
    if stats.rewards.size:
        stats.rewards[t - stats.start] = reward
        return 0.0
    basis, point, dim = stats.basis, stats.point, context.shape[1]
    if stats.survey.totals.size:  # any arm's row, since greedy play favours some
        _standardise(basis, context[t % len(context)], point)
        add_row(stats.survey, point[:dim])
    model, row = row_index(arm, len(stats.weights)), context[row_index(arm, len(context))]
    values, whitened = stats.values[0, : stats.used[model]], stats.values[1, : stats.used[model]]
    vertex_values(basis, model, arm, row, values)
    length = _whiten(stats.whitening[model], values, whitened)
    residual = _residual(stats.link, reward, dot(values, stats.weights[model]))
    clip, bin_ = stats.limits[model, 0], INLIER
    clipped = vote = residual  # a logistic one is bounded already
    if stats.link != links.LOGISTIC:
        clipped, vote = residual / (clip * length), _VOTE_SHARPNESS * residual / clip
        if abs(residual) > max(stats.limits[model, 1], clip * length):
            bin_ = int(min(max(math.log2(abs(residual) / stats.lowest_bin), 0.0), BINS - 1.0))
    add_moments(stats.moments, model, whitened, clipped, bin_)

    if stats.votes.totals.size:
        common = _standardise(basis, row, point)
        for other in range(basis.indicators):
            point[dim + other] = math.inf if other == arm else -math.inf
        add_votes(stats.votes, model, point, common, vote)
    if stats.pull.totals.size:
        _standardise(basis, row, point)
        add_to_sum(stats.pull, model, point[:dim], vote / math.sqrt(dot(point[:dim], point)))
    return clipped


@helper
def vertex_values(basis: Basis, model: int, arm: int, row: Floats, values: Floats) -> None:
    """A row's product with each of a model's vertices."""
    dim, vertices = row.size, basis.vertices[model]
    values[0] = 1.0
    for slot in range(1, values.size):
        j = vertices[slot]
        if j == UNUSED:
            values[slot] = 0.0
        elif j < dim:
            values[slot] = (row[j] - basis.centre[j]) * basis.factor[j]
        elif j < dim + basis.indicators:
            values[slot] = basis.height * ((j - dim == arm) - 1 / basis.indicators)
        else:
            values[slot] = _along(basis, basis.directions[j - dim - basis.indicators], row)


@reduction
def _along(basis: Basis, direction: Floats, row: Floats) -> float:
    total = 0.0
    for j in range(row.size):
        total += direction[j] * (row[j] - basis.centre[j]) * basis.factor[j]
    return total


@reduction
def _standardise(basis: Basis, row: Floats, point: Floats) -> float:
    """Returns what the standard features share, as far as that is more than chance.

    Votes are cast about that level, since a factor common to all would hide which ones matter.
    """
    total, squares = 0.0, 0.0
    for j in range(row.size):
        point[j] = entry = (row[j] - basis.centre[j]) * basis.factor[j]
        total += entry
        squares += entry * entry
    mean = total / row.size
    chance = 6 * (squares / row.size - mean * mean) / row.size
    return mean - chance / mean if mean * mean > chance else 0.0


@reduction
def _whiten(whitening: NDArray[np.float32], values: Floats, whitened: Floats) -> float:
    """Returns the length that `whitened` has been divided by."""
    squares = 0.0
    for i in range(values.size):
        entry = 0.0
        for j in range(values.size):
            entry += whitening[i, j] * values[j]
        whitened[i] = entry
        squares += entry * entry
    length = max(math.sqrt(squares), _SHORTEST)
    for i in range(values.size):
        whitened[i] *= 1 / length
    return length


@helper
def _residual(link: int, reward: float, prediction: float) -> float:
    """A Poisson residual is relative, and a logistic one as large as [-1, 1] allows."""
    mean = links.mean(link, prediction)
    if link == links.LOGISTIC:
        return (reward - mean) / max(mean, 1 - mean)
    return (reward - mean) / (mean + POISSON_FLOOR if link == links.POISSON else 1.0)
