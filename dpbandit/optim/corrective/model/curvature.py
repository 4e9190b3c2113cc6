"""What the noisy Gram matrices tell of each arm's users, and of their features' second moment."""

import math
from collections.abc import Iterator

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import in_place
from dpbandit.numerics.matrices import diagonals, times
from dpbandit.optim.corrective.model.design import Design
from dpbandit.optim.corrective.model.vertices import Vertices
from dpbandit.privacy.mechanisms.moments import COUNT_WEIGHT, NoisyMoments

_SHIFT, _DRIFT = 0.3, 0.04  # prior deviations of a whitened mean's change, and of a covariance's
_LEAST_CURVATURE = 0.5  # of the expected one, under privacy noise


def users_of(released: NoisyMoments, total: int, traffic: Floats, trust: bool) -> Floats:
    """Each arm's users, drawn towards its last share of the traffic. Their total is public."""
    expected = total * traffic
    if not trust:  # play was uniform
        return expected
    surprise, models = released.users - expected, len(traffic)
    gain = 1 / (1 + (released.noise / COUNT_WEIGHT / (0.4 * total / models)) ** 2)
    users: Floats = np.maximum(expected + gain * (surprise - surprise.sum() / models), 0.01)
    return users * (total / float(users.sum()))


def linearised(
    released: NoisyMoments, users: Floats, design: Design, vertices: Vertices
) -> tuple[Floats, Floats, Floats]:
    """The gradient's Jacobian and sampling covariance, for residuals of slope and size 1.

    Also returns the root of the second moment that this epoch points to.
    """
    emphasis, root = design.emphasis, vertices.root
    now, lasting = np.empty((2, *root.shape))
    _deviations(np.ascontiguousarray(released.gram), released.noise, users, emphasis, now, lasting)
    moved = root + root @ lasting
    for axis, searched in _axes(released, design) if vertices.dense else ():
        excess = _excess_along(axis, searched, released, users, emphasis)
        excess = (excess - np.vecdot(axis, times(now, axis))).clip(0, root.shape[1])[:, None, None]
        if excess.any():
            outer = axis[:, :, None] * axis[:, None]
            now += excess * outer
            moved += (np.sqrt(1 + excess) - 1) * (moved @ outer)
    now = _at_least(now, min(released.noise, _LEAST_CURVATURE) - 1)
    # Under privacy noise the deviation counts less here.
    sampling, rows = now / (1 + released.noise), (users[:, None] * emphasis)[:, :, None]
    diagonals(sampling)[:] += 1
    jacobian = rows * (root + root @ now).mT
    moved /= np.sqrt(np.vecdot(moved[:, 0], moved[:, 0]))[:, None, None]
    return jacobian, rows * sampling * emphasis[:, None], moved


def _at_least(symmetric: Floats, least: float) -> Floats:
    """Raise the eigenvalues to `least`: along a curvature that noise erased, steps diverge."""
    try:
        np.linalg.cholesky(symmetric - least * np.eye(symmetric.shape[1]))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(symmetric)
        symmetric = vectors * np.maximum(values, least)[:, None] @ vectors.mT
    return symmetric


def _axes(released: NoisyMoments, design: Design) -> Iterator[tuple[Floats, float]]:
    """Unit axes that may hold a factor, each with how many directions were searched for it.

    A factor that many features share is too faint in any one entry, and plain along its axis.
    One is the sum of the features. The power method finds another, such as a row that recurs.
    """
    leading = released.gram[:, 0]
    for _ in range(4):
        leading = times(released.gram, _unit(leading))
    yield _unit(design.inverse_root[:, :, 1:].sum(2)), 1
    yield _unit(leading), leading.shape[1]


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.sqrt(np.vecdot(rows, rows) + 1e-300)[:, None]
    return unit


def _excess_along(
    axis: Floats, searched: float, released: NoisyMoments, users: Floats, emphasis: Floats
) -> Floats:
    """How far the whitened second moment along a unit axis exceeds 1; negative unless clearly."""
    entered = emphasis * axis
    fourth = np.vecdot(entered, entered) ** 2 + 1e-100
    seen = np.vecdot(entered, times(released.gram, entered))
    seen -= users * np.vecdot(entered * entered, emphasis * emphasis)
    noise = (1 + searched) * fourth * (released.noise**2 + users * fourth)
    excess: Floats = (seen - 4 * noise / np.maximum(seen, 1e-100)) / (users * fourth)
    return excess


@in_place
def _deviations(
    gram: Floats, noise: float, users: Floats, emphasis: Floats, now: Floats, lasting: Floats
) -> None:
    """How the whitened second moment differs from the identity in this epoch, into `now`.

    Each entry is shrunk by its own noise, under a prior variance that is fitted to them all.
    `lasting` allows for sampling noise too, and is a step for the root that keeps it invertible.
    """
    size, variance = emphasis.shape[1], noise * noise + 1e-6
    for model in range(len(gram)):
        n, weights, excess, fourth, squares = users[model], emphasis[model], 0.0, 0.0, 0.0
        for i in range(size):
            for j in range(size):
                unit = n * weights[i] * weights[j]
                now[model, i, j] = error = (gram[model, i, j] - unit * (i == j)) * unit
                excess += error * error - variance * (1 + (i == j)) * unit * unit
                fourth += unit * unit * unit * unit
        chance = 2 * variance * math.sqrt(2 * fourth)  # what noise alone may give
        common = max(excess - chance, 0.0) / fourth + _DRIFT * _DRIFT
        for i in range(size):
            for j in range(size):
                unit, error = n * weights[i] * weights[j], now[model, i, j]
                prior = common + _SHIFT * _SHIFT * ((i == 0) + (j == 0)) / math.sqrt(size)
                total = unit * unit + variance * (1 + (i == j)) / prior
                now[model, i, j] = error / total
                lasting[model, i, j] = step = error / (total + 2 * unit * unit / (n * prior))
                squares += step * step
        for i in range(size):
            for j in range(size):
                lasting[model, i, j] /= max(2.0, math.sqrt(2 * squares))
