"""What happens to one user's data: it enters the stage's mechanisms, and nothing else."""

import math
from typing import NamedTuple

from dpbandit.core import links
from dpbandit.core.rule import row_index
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper, inlined, reduction
from dpbandit.numerics.vectors import dot, norm
from dpbandit.optim.corrective.schedule import LOCATE, SURVEY
from dpbandit.privacy.mechanisms.gaussian import GaussianSum, add_to_sum
from dpbandit.privacy.mechanisms.median import Median, add_value
from dpbandit.privacy.mechanisms.moments import Moments, add_moments
from dpbandit.privacy.mechanisms.votes import Votes, add_votes

UNUSED = -1  # in `coordinates`, a slot that holds no vertex
POISSON_FLOOR = 0.4  # added to a Poisson variance, so that a rare count is not an outlier
SIZE_WEIGHT = 0.3  # of a row's size beside its direction, in the centre's statistic
DIRECTION_WEIGHT = math.sqrt(1 - SIZE_WEIGHT**2)
_COMMON_EVIDENCE, _COMMON_SHARE = 6.0, 0.85


class Intake(NamedTuple):
    """A stage's mechanisms, and the released values that shape what enters them."""

    task: int
    link: int
    centring: bool
    sharpness: float  # votes saturate this much sooner
    spread: float  # of a centred feature
    clips: Floats  # (models,): the residual that counts in full
    centre: Floats  # (dim,)
    coordinates: Ints  # (models, slots): each slot's vertex
    directions: Floats  # (models, slots, dim) if vertices are dense, else empty
    weights: Floats  # (models, 1 + slots): the intercept, then weights of standardised features
    rewards: Median  # in the warm-up; in the first epoch, their distances from that median
    sizes: Median  # of the rows, in the first epoch
    votes: Votes
    moments: Moments
    pull: GaussianSum  # the gradient that gives a dense vertex
    drift: GaussianSum  # where rows lie from the centre, and how far
    scratch: Floats  # room for a row with its indicators and one more, and for the features


@inlined
def take(intake: Intake, arm: int, row: Floats, reward: float) -> None:
    """Take in one user. `row` holds the features of the arm that was played."""
    if intake.task == LOCATE:
        add_value(intake.rewards, reward)
        return
    if intake.task == SURVEY:
        add_value(intake.rewards, abs(reward - intake.weights[0, 0]))
        add_value(intake.sizes, norm(row, 2.0) / math.sqrt(row.size))
    model, dim, size = row_index(arm, len(intake.weights)), row.size, intake.pull.totals.shape[1]
    point, features = intake.scratch[:size], intake.scratch[size + 1 :]
    common = _centre(row, intake.centre, point)
    indicators, dense = size - dim, len(intake.pull.totals) > 0
    for other in range(indicators):
        point[dim + other] = (
            ((other == arm) - 1 / indicators) * math.sqrt(indicators) * intake.spread
        )

    features[0] = 1.0
    for slot, j in enumerate(intake.coordinates[model]):
        value = dot(intake.directions[model, slot], point) if dense else point[j]
        features[1 + slot] = 0.0 if j == UNUSED else value / intake.spread
    prediction = dot(intake.weights[model], features)
    residual = _residual(intake.link, intake.clips[model], reward, prediction)

    add_moments(intake.moments, model, features, residual)
    if dense:
        add_to_sum(intake.pull, model, point, intake.sharpness * residual / norm(point, 2.0))
    if intake.votes.totals.size:
        for j in range(dim, size):
            point[j] += common
        add_votes(intake.votes, model, point, common, intake.sharpness * residual)
    if intake.centring:
        distance = norm(point[:dim], 2.0)
        for j in range(dim):
            point[j] *= DIRECTION_WEIGHT / distance if distance else 0.0
        log_size = math.log(distance / (intake.spread * math.sqrt(dim)))
        intake.scratch[dim] = SIZE_WEIGHT * min(max(log_size, -1.0), 1.0)
        add_to_sum(intake.drift, 0, intake.scratch[: dim + 1], 1.0)


@reduction
def _centre(row: Floats, centre: Floats, point: Floats) -> float:
    """Centre a row. Returns most of what its features share, if that is more than chance.

    Votes are cast about that level, since a factor common to all would hide which ones matter.
    """
    total, squares = 0.0, 0.0
    for j in range(row.size):
        point[j] = entry = row[j] - centre[j]
        total += entry
        squares += entry * entry
    mean = total / row.size
    chance = _COMMON_EVIDENCE * (squares / row.size - mean * mean) / row.size
    return _COMMON_SHARE * (mean - chance / mean) if mean * mean > chance else 0.0


@helper
def _residual(link: int, clip: float, reward: float, prediction: float) -> float:
    """The residual, scaled so that the mechanisms' clip at 1 loses little."""
    mean = links.mean(link, prediction)
    if link == links.LOGISTIC:
        return (reward - mean) / max(mean, 1 - mean)
    if link == links.POISSON:
        return (reward - mean) / (clip * math.sqrt(mean + POISSON_FLOOR))
    return (reward - mean) / clip
