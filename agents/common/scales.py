"""The data's typical sizes, from public facts and released ones. Defaults scale with them."""

import math
from typing import NamedTuple

from dpbandit.core import links
from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import Problem
from dpbandit.privacy.mechanisms.summary import Summary

_STRONGEST_SIGNAL = 8.0  # under a curved link, a radius that allows more is taken to be loose


class Scales(NamedTuple):
    """Typical sizes, in the units of `Geometry`'s standard features.

    Attributes:
        feature: A feature.
        signal: The largest part of a prediction that the features explain.
        centre: The mean reward.
        slope: The link's slope there.
        residual: A reward's distance from that mean.
        radius: Of the ball that holds a parameter.
        reach: A residual that no clip may cut, since rare rewards lie that far out; or 0.
    """

    feature: float
    signal: float
    centre: float
    slope: float
    residual: float
    radius: float
    reach: float = 0.0

    @classmethod
    def of(cls, problem: Problem, geometry: Geometry, rewards: Summary | None = None) -> "Scales":
        """From the declared bounds, or from what an `Opening` has found of the rewards."""
        peak = math.sqrt(2 * math.log(max(problem.dim, 2)))
        feature, radius = geometry.typical, geometry.radius
        signal, typical = radius * geometry.bound, links.of(problem).typical
        if typical is not None:
            signal = min(signal, _STRONGEST_SIGNAL)
            mean = max(1.0, problem.reward_bound * math.exp(-signal))
            return cls(feature, signal, *typical(mean), radius)
        if rewards is None:
            signal = min(signal, problem.reward_bound)
            return cls(feature, signal, 0.0, 1.0, signal / (2 * peak), radius)
        level, spread, reach = rewards
        if problem.declares("reward_bound"):
            reach = min(reach, problem.reward_bound + abs(level))
        if not problem.declares("radius"):
            radius = 2 * peak * spread / geometry.bound
        signal = min(radius * geometry.bound, 2 * peak * spread)
        return cls(feature, signal, level, 1.0, spread, radius, reach)

    def clip(self, relative: float) -> float:
        """A bound on a residual: that many typical ones, unless rare rewards need more."""
        return max(relative * self.residual, self.reach)
