"""Recursive ridge regression in square-root form, for `linucb` and `lints`.

Each model keeps a lower triangular factor S of its inverse Gram matrix, S^T S. A variance is then
the sum of squares ||S x||^2, which rounding cannot make negative. Under a curved link the Gram
matrix is the Hessian of an online Laplace approximation.
"""

import math
from typing import NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.geometry import LARGEST, Geometry
from dpbandit.core.problem import LINKS, Problem
from dpbandit.core.rule import row_index
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, inlined, reduction
from dpbandit.numerics.vectors import dot
from dpbandit.privacy.mechanisms.clipping import clamp

from .coverage import Coverage, count_pull
from .scales import Scales

_LANES = 8  # vectors are padded with zeros to a multiple of this, for vector instructions
_NOISE_GUESS = 1 / 8  # of the signal's bound; it sets the prior, and the widths at the start
_NEWTON_STEPS = 16


class Ridge(NamedTuple):
    weights: Floats  # (models, size): the standard features' weights, then the intercepts
    factors: Floats  # (models, size, size)
    noise: Floats  # a weighted sum of squared prediction errors, and the sum of the weights
    link: int
    geometry: Geometry
    coverage: Coverage
    point: Floats  # scratch: the current features and intercept indicators, x
    image: Floats  # scratch: S x
    gain: Floats  # scratch: S^T S x

    @classmethod
    def prior(cls, owner: str, problem: Problem, ridge: float, intercept: bool) -> "Ridge":
        """No samples yet. `ridge` is the penalty over dim * (noise / parameter's norm)^2."""
        ridge = checks.number("ridge", ridge, above=0, least=1e-12, most=1e12)
        intercepts = problem.rows if checks.flag("intercept", intercept) else 0
        dim, size = problem.dim, padded(problem.dim + problem.rows)
        checks.require_memory(owner, 8 * problem.models * size**2)
        geometry = Geometry.of(problem)
        signal, linear = Scales.of(problem, geometry).signal, problem.link == "identity"
        noise = _NOISE_GUESS * signal if linear else 1.0
        deviations = np.zeros(size)
        deviations[:dim] = signal / geometry.bound / math.sqrt(ridge * dim)
        # An intercept's prior is wide, so that every arm is tried whatever the rewards' level.
        deviations[dim : dim + intercepts] = 100 * problem.reward_bound if linear else 5.0
        factors = np.zeros((problem.models, size, size))
        factors[:, range(size), range(size)] = deviations / noise
        weights, link = np.zeros((problem.models, size)), LINKS.index(problem.link)
        errors, scratch = np.array([noise**2, 1.0]), np.zeros((3, size))
        return cls(weights, factors, errors, link, geometry, Coverage.of(problem), *scratch)


def padded(size: int) -> int:
    return -(-size // _LANES) * _LANES


def slopes(weights: Floats, geometry: Geometry) -> Floats:
    """The given features' weights, from those of what `lift` writes."""
    return geometry.weights(weights[:, : geometry.centre.size])


def intercepts(weights: Floats, geometry: Geometry, rows: int, constant: float = 1.0) -> Floats:
    """Each arm's intercept, likewise, if `constant` stands in place of the indicators' 1."""
    dim = geometry.centre.size
    return geometry.intercepts(weights[:, :dim], constant * weights[:, dim : dim + rows].flatten())


@inlined
def lift(geometry: Geometry, context: Floats, arm: int, point: Floats) -> None:
    """Write an arm's standard features, followed by the indicator of its intercept."""
    index = row_index(arm, len(context))
    row, centre, factor = context[index], geometry.centre, geometry.factor
    for j in range(row.size):
        point[j] = min(max((row[j] - centre[j]) * factor[j], -LARGEST), LARGEST)
    for other in range(len(context)):
        point[row.size + other] = 1.0 if other == index else 0.0


@reduction
def variance(factor: Floats, point: Floats, image: Floats) -> float:
    """||S x||^2, leaving S x in `image`. Rows go four at a time, to share the reads of x."""
    for j in range(0, point.size, 4):
        first = second = third = fourth = 0.0
        for i in range((j | (_LANES - 1)) + 1):
            first += factor[j, i] * point[i]
            second += factor[j + 1, i] * point[i]
            third += factor[j + 2, i] * point[i]
            fourth += factor[j + 3, i] * point[i]
        image[j], image[j + 1], image[j + 2], image[j + 3] = first, second, third, fourth
    return dot(image, image)


@helper
def noise_scale(ridge: Ridge) -> float:
    return math.sqrt(ridge.noise[0] / ridge.noise[1])


@helper
def observe(ridge: Ridge, context: Floats, arm: int, reward: float, t: int) -> None:
    """Move the played arm's model to the posterior's mode, and add the sample's curvature there."""
    model = row_index(arm, len(ridge.weights))
    weights, factor = ridge.weights[model], ridge.factors[model]
    count_pull(ridge.coverage, arm, reward)
    lift(ridge.geometry, context, arm, ridge.point)
    prior_var = variance(factor, ridge.point, ridge.image)
    prediction, reward = dot(weights, ridge.point), clamp(reward, LARGEST)
    if ridge.link == links.IDENTITY:
        error = clamp(reward - prediction, LARGEST)
        innovation, slope = error / (1 + prior_var), 1.0
        ridge.noise[0] += (t + 1) * error * innovation  # later errors weigh more: they depend less
        ridge.noise[1] += t + 1  # on the prior
    else:
        move = _move_to_mode(ridge.link, prediction, prior_var, reward)
        innovation, slope = (
            move / max(prior_var, 1e-200),
            links.slope(ridge.link, prediction + move),
        )
    _shrink(factor, ridge.image, 1 / min(max(slope, 1e-12), LARGEST), ridge.gain)
    for j in range(weights.size):
        weights[j] += innovation * ridge.gain[j]


@helper
def _move_to_mode(link: int, prediction: float, prior_var: float, reward: float) -> float:
    """The m with m = prior_var * (reward - mean(prediction + m)): Newton's method in a bracket."""
    reach = clamp(prior_var * (reward - links.mean(link, prediction)), 20.0)
    low, high, move = min(reach, 0.0), max(reach, 0.0), 0.0
    for _ in range(_NEWTON_STEPS):
        excess = move - prior_var * (reward - links.mean(link, prediction + move))
        if abs(excess) <= 1e-4 * abs(move):
            break
        low, high = (low, move) if excess > 0 else (move, high)
        move -= excess / (1 + prior_var * links.slope(link, prediction + move))
        if not low <= move <= high:
            move = (low + high) / 2
    return move


@reduction
def _shrink(factor: Floats, image: Floats, total: float, gain: Floats) -> None:
    """Carlson's update (1973) for a sample of variance `total`. Leaves S^T S x in `gain`."""
    for i in range(gain.size):
        gain[i] = 0.0
    before = math.sqrt(total)
    for j in range(image.size):
        entry = image[j]
        total += entry * entry
        after = math.sqrt(total)
        kept, taken = before / after, entry / (before * after)
        for i in range((j | (_LANES - 1)) + 1):
            old = factor[j, i]
            factor[j, i] = kept * old - taken * gain[i]
            gain[i] += entry * old
        before = after
