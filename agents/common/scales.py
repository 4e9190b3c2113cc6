"""Guesses at the data's typical sizes, from the public problem alone. Defaults scale with them."""

import math
from typing import NamedTuple

from dpbandit.core import links
from dpbandit.core.problem import Problem

_STRONGEST_SIGNAL = 8.0  # under a curved link, a radius that allows more is taken to be loose


class Scales(NamedTuple):
    """Typical sizes, where the problem states bounds.

    Attributes:
        feature: A feature, if the bound is the largest of dim normal ones.
        signal: The largest part of a prediction that the features explain.
        centre: The mean reward.
        slope: The link's slope there.
        residual: A reward's distance from that mean.
    """

    feature: float
    signal: float
    centre: float
    slope: float
    residual: float

    @classmethod
    def of(cls, problem: Problem) -> "Scales":
        peak = math.sqrt(2 * math.log(max(problem.dim, 2)))
        feature, signal = problem.context_bound / peak, problem.radius * problem.context_bound
        typical = links.of(problem).typical
        if typical is None:
            signal = min(signal, problem.reward_bound)
            return cls(feature, signal, 0.0, 1.0, signal / (2 * peak))
        signal = min(signal, _STRONGEST_SIGNAL)
        return cls(feature, signal, *typical(max(1.0, problem.reward_bound * math.exp(-signal))))
