"""Each feature's centre and scale, from public facts alone, so they cost no privacy."""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats

LARGEST = 1e50  # larger inputs are cut to this, so that sums of their products stay finite
_FEW_FEATURES = 16


class Geometry(NamedTuple):
    """Agents learn on the standard features (x - centre) * factor.

    Attributes:
        centre: The public mean; or else the middle of the `Box`; or else 0.
        factor: Maps the `Box` on (-1, 1). Without one, 1 over the public deviation; or else 1.
        bound: On a standard feature's size.
        typical: A standard feature's size, if `bound` is the largest of dim normal ones.
        radius: Of the ball that holds a parameter of the standard features.
    """

    centre: Floats
    factor: Floats
    bound: float
    typical: float
    radius: float

    @classmethod
    def of(cls, problem: Problem) -> "Geometry":
        centre, scale = np.zeros(problem.dim), np.ones(problem.dim)
        bound, peak = float(problem.context_bound), math.sqrt(2 * math.log(max(problem.dim, 2)))
        covariance = problem.feature_covariance
        deviations = None if covariance is None else np.sqrt(covariance.diagonal().clip(0))
        if (box := _box(problem)) is not None:
            centre, scale, bound = (box[0] + box[1]) / 2, (box[1] - box[0]) / 2, 1.0
        elif deviations is not None and not problem.declares("context_bound"):
            scale, bound = deviations, peak
        scale = np.where(scale > 1 / LARGEST, scale, 1.0)
        if problem.feature_mean is not None:
            centre = problem.feature_mean.copy()
        radius = problem.radius * (scale.max() if problem.declares("radius") else 1.0)
        return cls(centre, 1 / scale, bound, bound / peak, float(radius))

    def moved(self, level: float, unit: float, problem: Problem) -> "Geometry":
        """With (z - level) / unit in place of each standard feature z."""
        return self._replace(
            centre=self.centre + level / self.factor,
            factor=self.factor / unit,
            radius=self.radius * (unit if problem.declares("radius") else 1.0),
        )

    def standardise(self, rows: Floats) -> None:
        """Turn feature rows into standard ones, in place."""
        if self.centre.any() or (self.factor != 1).any():
            rows.clip(-LARGEST, LARGEST, out=rows)
            rows -= self.centre
            rows *= self.factor

    def weights(self, standard: Floats) -> Floats:
        """Weights of the standard features, (models, dim), as weights of the given ones."""
        return standard * self.factor

    def intercepts(self, standard: Floats, intercepts: Floats) -> Floats:
        """The intercepts that go with `weights(standard)`."""
        shifts: Floats = np.vecdot(self.weights(standard), self.centre)
        return intercepts - shifts


def _box(problem: Problem) -> tuple[Floats, Floats] | None:
    """Each feature's range, if that says more than `context_bound` does."""
    low, high, bound = problem.feature_low, problem.feature_high, problem.context_bound
    if low is None or high is None:
        return None
    if problem.declares("context_bound"):
        low, high = low.clip(-bound, bound), high.clip(-bound, bound)
    finite = np.isfinite(low) & np.isfinite(high)
    low, high = np.where(finite, low, -bound), np.where(finite, high, bound)
    # Many features with one range from 0, such as pixels or one-hot codes, are mostly 0.
    near_zero = low[0] == -high[0] or (low[0] == 0 and problem.dim > _FEW_FEATURES)
    return None if near_zero and np.ptp(low) == np.ptp(high) == 0 else (low, high)
