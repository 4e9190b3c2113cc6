"""The links of the generalized linear model: a mean reward from a linear prediction.

The loss is the model's likelihood, whose gradient in w is (mean(<x, w>) - y) x.
Compiled code names a link by its place in `LINKS`.
"""

import math

import numpy as np

from dpbandit.core.problem import LINKS
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel

IDENTITY, LOGISTIC, POISSON = range(len(LINKS))
_LARGEST_EXPONENT = 300.0  # a Poisson mean and its square stay finite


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
