"""The links of the generalized linear model: a mean reward from a linear prediction.

The loss is the model's likelihood, whose gradient in w is (mean(<x, w>) - y) x.
Compiled code names a link by its index in `LINKS`. A new link needs its name there, and here its
`Link`, `mean` and `slope`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dpbandit.core.problem import LINKS, Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel

IDENTITY, LOGISTIC, POISSON = range(len(LINKS))
_LARGEST_EXPONENT = 300.0  # a Poisson mean and its square stay finite


class Link(NamedTuple):
    """What defaults and bounds need to know of a link."""

    code: int
    lowest: float  # of a mean reward
    highest: float
    steepest: float  # the prediction at which the slope is greatest
    largest_prediction: float  # that a bound allows for
    tight_clip: float  # on a residual, over the reward bound
    # From a typical mean reward, if the rewards are unbounded counts: the mean to assume, the slope
    # there, and a residual's size. None where rewards have no natural scale.
    typical: Callable[[float], tuple[float, float, float]] | None


def _typical_flags(mean: float) -> tuple[float, float, float]:
    return 0.5, 0.2, 0.5


def _typical_counts(mean: float) -> tuple[float, float, float]:
    return mean, mean, math.sqrt(mean)


_INF = math.inf
_LINKS = (
    Link(IDENTITY, -_INF, _INF, _INF, _INF, 0.0005, None),  # that clip keeps only the sign
    Link(LOGISTIC, 0.0, 1.0, 0.0, _INF, 0.13, _typical_flags),
    Link(POISSON, 0.0, _INF, _INF, 50.0, 0.01, _typical_counts),
)


def of(problem: Problem) -> Link:
    return _LINKS[LINKS.index(problem.link)]


@helper
def mean(link: int, prediction: float) -> float:
    if link == IDENTITY:
        return prediction
    if link == LOGISTIC:
        return 1 / (1 + math.exp(min(-prediction, _LARGEST_EXPONENT)))
    return math.exp(min(prediction, _LARGEST_EXPONENT))


@helper
def slope(link: int, prediction: float) -> float:
    """The derivative of `mean`."""
    if link == IDENTITY:
        return 1.0
    value = mean(link, prediction)
    return value * (1 - value) if link == LOGISTIC else value


@kernel
def _means(link: int, predictions: Floats) -> Floats:
    values = np.empty_like(predictions)
    for i in range(predictions.size):
        values[i] = mean(link, predictions[i])
    return values


def means(link: int, predictions: Floats) -> Floats:
    """`mean` of every entry of an array."""
    return _means(link, predictions.ravel()).reshape(predictions.shape)
