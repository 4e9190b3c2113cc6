"""The scaled Lasso for generalized linear models, by coordinate descent. It is not private."""

import math

import numpy as np

from dpbandit.core import links
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel, reduction
from dpbandit.numerics.vectors import dot, largest

LARGEST = 1e60  # larger inputs are cut to this, so that sums of their products stay finite
_NEWTON_STEPS = 25
_SWEEPS = 30  # over the non-zero weights, for each sweep over all
_LONGEST_STEP = 2.0  # how far one Newton step may move a prediction under a curved link
_WILDEST_START = 50.0  # a warm start that predicts beyond this is dropped


class ScaledLasso:
    """An l1-penalised fit with a free intercept, to a growing set of samples.

    It minimises the summed loss plus, for each feature, |weight| times
    `penalty * noise * sqrt(2 ln(2d) * scatter)`. The scatter is the feature's sum of squared
    deviations and the noise is the fit's own residual scale (Sun and Zhang 2012), so the units
    of the features and of the targets do not matter.

    Attributes:
        count: Samples so far.
        noise: The residuals' scale, at the last fit.
        deviation: The same on the scale of predictions: noise over the link's mean slope.
    """

    def __init__(self, dim: int, link: links.Link, penalty: float, capacity: int) -> None:
        self.weights = np.zeros(dim)
        self.intercept = 0.0
        self.noise = self.deviation = 0.0
        self.count = 0
        self._link, self._capacity = link, capacity
        self._level = penalty * math.sqrt(2 * math.log(2 * dim))
        self._columns, self._targets = np.zeros((dim, 0)), np.zeros(0)
        self._means, self._scatter = np.zeros(dim), np.zeros(dim)

    def extend(self, rows: Floats, targets: Floats) -> None:
        start, stop = self.count, self.count + len(targets)
        if stop > self._columns.shape[1]:
            roomier = np.zeros((self.weights.size, min(2 * stop, self._capacity)))
            roomier[:, :start] = self._columns[:, :start]
            self._columns = roomier
        _append(self._columns, self._means, self._scatter, start, rows)
        self._targets = np.concatenate([self._targets, targets.clip(-LARGEST, LARGEST)])
        self.count = stop

    def forget(self, count: int) -> None:
        """Drop that many of the oldest samples."""
        if count:
            rows, targets = self._columns[:, count : self.count].T.copy(), self._targets[count:]
            self.count, self._targets = 0, targets[:0]
            self._means[:] = self._scatter[:] = 0
            self.extend(rows, targets)

    def fit(self, prior_variance: float, tolerance: float = 0.1) -> None:
        """Refit from the last solution.

        Args:
            prior_variance: Added to the squared residuals' sum, so few samples never look exact.
            tolerance: Stop when no weight moves by this many of its standard errors.
        """
        if not self.count:
            return
        targets = self._targets
        if self._link.code != links.IDENTITY:  # one more sample, of 1/2, keeps the intercept finite
            targets = targets.clip(self._link.lowest, self._link.highest)
            targets += (0.5 - targets) / (self.count + 1)
        penalties = self._level * np.sqrt(self._scatter + self._scatter.mean() / self.count)
        self.intercept, self.noise, self.deviation = _solve(
            self._link.code,
            self._columns,
            targets,
            penalties,
            self.weights,
            self.intercept,
            prior_variance,
            tolerance,
        )


@kernel
def _append(columns: Floats, means: Floats, scatter: Floats, start: int, rows: Floats) -> None:
    """Store rows as columns, and keep each feature's mean and scatter by Welford's method."""
    for first in range(0, len(rows), 16):  # a strip at a time keeps the transposition in cache
        for j in range(means.size):
            for i in range(first, min(first + 16, len(rows))):
                columns[j, start + i] = min(max(rows[i, j], -LARGEST), LARGEST)
    for i in range(len(rows)):
        share = 1 / (start + i + 1)
        for j in range(means.size):
            gap = min(max(rows[i, j], -LARGEST), LARGEST) - means[j]
            means[j] += share * gap
            scatter[j] += (1 - share) * gap * gap


@kernel
def _solve(
    link: int,
    columns: Floats,
    targets: Floats,
    penalties: Floats,
    weights: Floats,
    intercept: float,
    prior_variance: float,
    tolerance: float,
) -> tuple[float, float, float]:
    """Proximal Newton steps (Friedman, Hastie and Tibshirani 2010), each at a fresh noise scale."""
    n, dim = targets.size, weights.size
    predictions, slopes, residuals = np.empty(n), np.empty(n), np.empty(n)
    moves, steps = np.empty(n), np.empty(dim)
    curved = link != links.IDENTITY
    _combine(columns, weights, intercept, predictions)
    if not largest(predictions) < (_WILDEST_START if curved else LARGEST**2):
        weights[:] = predictions[:] = intercept = 0.0
    noise = mass = 1.0
    freedom = n
    for newton_step in range(_NEWTON_STEPS):
        mass, gradient, unused = 0.0, 0.0, n - 1
        for i in range(n):
            slopes[i] = max(links.slope(link, predictions[i]), 1e-6)
            residuals[i] = targets[i] - links.mean(link, predictions[i])
            mass += slopes[i]
            gradient += residuals[i]
        shift = gradient / mass
        for i in range(n):
            residuals[i] -= shift * slopes[i]
        for j in range(dim):
            unused -= weights[j] != 0
            steps[j] = 0.0
        # Late on it only falls: a weight that enters and leaves in turn would never settle.
        freedom = unused if newton_step < 4 else min(freedom, unused)
        noise = math.sqrt((dot(residuals, residuals) + prior_variance) / max(freedom, 1))
        enough = tolerance * noise * math.sqrt(n / mass)

        moved = abs(gradient) / math.sqrt(mass) if curved else 0.0
        for sweep in range(_SWEEPS):
            most = 0.0
            for j in range(dim):
                weight, column, penalty = (
                    weights[j] + steps[j],
                    columns[j, :n],
                    noise * penalties[j],
                )
                if weight != 0 or (sweep == 0 and abs(dot(residuals, column)) > penalty):
                    step, centre, size = _descend(column, slopes, mass, residuals, weight, penalty)
                    steps[j] = (weight + step) - weights[j]
                    shift -= step * centre
                    most = max(most, size)
            moved = max(moved, most)
            if most <= enough:
                break

        _combine(columns, steps, shift, moves)
        damping = min(1.0, _LONGEST_STEP / largest(moves)) if curved else 1.0
        intercept += damping * shift
        for j in range(dim):
            weights[j] += damping * steps[j]
        for i in range(n):
            predictions[i] += damping * moves[i]
        if moved <= enough:
            break
    return intercept, noise, noise * n / mass


@helper
def _combine(columns: Floats, weights: Floats, intercept: float, predictions: Floats) -> None:
    for i in range(predictions.size):
        predictions[i] = intercept
    for j in range(weights.size):
        weight, column = weights[j], columns[j]
        if weight != 0:
            for i in range(predictions.size):
                predictions[i] += weight * column[i]


@reduction
def _descend(
    column: Floats, slopes: Floats, mass: float, residuals: Floats, weight: float, penalty: float
) -> tuple[float, float, float]:
    """Minimise over one weight and the intercept, and update the residuals.

    Returns the step, the feature's weighted mean, and the step's length in the loss's norm.
    """
    centre = dot(slopes, column) / mass
    gradient = curvature = 0.0
    for i in range(column.size):
        deviation = column[i] - centre
        gradient += residuals[i] * deviation
        curvature += slopes[i] * deviation * deviation
    gradient += curvature * weight
    step = -weight
    if abs(gradient) > penalty and curvature > 1e-24 * mass * centre * centre:  # more than rounding
        step += (gradient - math.copysign(penalty, gradient)) / curvature
    for i in range(column.size):
        residuals[i] -= step * slopes[i] * (column[i] - centre)
    return step, centre, abs(step) * math.sqrt(curvature)
