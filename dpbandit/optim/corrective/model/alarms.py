"""Tests of an epoch's release that call for a new start."""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.model.residuals import Residuals
from dpbandit.optim.corrective.tuning import EVIDENCE
from dpbandit.privacy.mechanisms.moments import NoisyMoments


def misjudged(
    released: NoisyMoments, users: Floats, emphasis: Floats, residuals: Residuals
) -> bool:
    """Whether a first epoch found rewards of another size, or nearly all to one side."""
    if not 1 / 9 < residuals.first / residuals.guess < 5:
        return True
    pull, noise = abs(released.gradient[:, 0].sum()), released.noise * math.sqrt(len(users))
    saturated = users @ residuals.size > 0.8 * users.sum()
    return bool(saturated and pull > 0.3 * users @ emphasis[:, 0] + 2 * noise)


def contradicted(
    released: NoisyMoments, users: Floats, emphasis: Floats, predictor: Floats, limit: float
) -> bool:
    """Whether the clipped residuals fall by more than `limit` for each deviation of a prediction.

    `predictor` holds the whitened weights, less the level.
    """
    size = math.sqrt(users @ np.vecdot(predictor, predictor) / users.sum()) + 1e-300
    expected = users[:, None] / size * emphasis * predictor
    squares = float(np.vdot(expected, expected)) + 1e-300
    fall = -float(np.vdot(expected, released.gradient)) / squares
    return fall > limit + (EVIDENCE - 1) * math.sqrt(released.noise**2 / squares + 1 / users.sum())
