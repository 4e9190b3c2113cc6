"""What happens to one user's data: it enters the stage's mechanisms, and nothing else."""

import math
from typing import NamedTuple

from dpbandit import links
from dpbandit.arrays import Floats, Ints
from dpbandit.jit import helper, inlined
from dpbandit.optim.corrective.schedule import LOCATE, SURVEY
from dpbandit.privacy.gaussian import GaussianSum, add_to_sum
from dpbandit.privacy.median import Median, add_value
from dpbandit.privacy.moments import Moments, add_moments
from dpbandit.privacy.votes import Votes, add_votes
from dpbandit.vectors import dot, norm

UNUSED = -1  # in `coordinates`, a slot that holds no vertex
POISSON_FLOOR = 0.4  # added to a Poisson variance, so that a rare count is not an outlier
SIZE_WEIGHT = 0.3  # of a row's size beside its direction, in the centre's statistic
DIRECTION_WEIGHT = math.sqrt(1 - SIZE_WEIGHT**2)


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
    scratch: Floats  # (dim + 1 + 1 + slots,)


@inlined
def take(intake: Intake, model: int, row: Floats, reward: float) -> None:
    if intake.task == LOCATE:
        add_value(intake.rewards, reward)
        return
    if intake.task == SURVEY:
        add_value(intake.rewards, abs(reward - intake.weights[0, 0]))
        add_value(intake.sizes, norm(row, 2.0) / math.sqrt(row.size))
    dim, dense = row.size, intake.directions.size > 0
    centred, features = intake.scratch[:dim], intake.scratch[dim + 1 :]
    distance = 0.0
    if dense or intake.centring:
        for j in range(dim):
            centred[j] = row[j] - intake.centre[j]
        distance = norm(centred, 2.0)

    features[0] = 1.0
    for slot, j in enumerate(intake.coordinates[model]):
        if j == UNUSED:
            features[1 + slot] = 0.0
        elif dense:
            features[1 + slot] = dot(intake.directions[model, slot], centred) / intake.spread
        else:
            features[1 + slot] = (row[j] - intake.centre[j]) / intake.spread
    prediction = dot(intake.weights[model], features)
    residual = _residual(intake.link, intake.clips[model], reward, prediction)

    add_moments(intake.moments, model, features, residual)
    if intake.votes.totals.size:
        add_votes(intake.votes, model, row, intake.centre, intake.sharpness * residual)
    if dense:
        add_to_sum(intake.pull, model, centred, intake.sharpness * residual / distance)
    if intake.centring:
        size = math.log(distance / (intake.spread * math.sqrt(dim)))
        for j in range(dim):
            centred[j] *= DIRECTION_WEIGHT / distance if distance else 0.0
        intake.scratch[dim] = SIZE_WEIGHT * min(max(size, -1.0), 1.0)
        add_to_sum(intake.drift, 0, intake.scratch[: dim + 1], 1.0)


@helper
def _residual(link: int, clip: float, reward: float, prediction: float) -> float:
    """The residual, scaled so that the mechanisms' clip at 1 loses little."""
    mean = links.mean(link, prediction)
    if link == links.LOGISTIC:
        return (reward - mean) / max(mean, 1 - mean)
    if link == links.POISSON:
        return (reward - mean) / (clip * math.sqrt(mean + POISSON_FLOOR))
    return (reward - mean) / clip
