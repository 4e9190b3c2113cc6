"""The grids and priors of the warm-up's medians. They span many orders around a declared bound."""

import numpy as np

from dpbandit.arrays import Floats
from dpbandit.optim.corrective.schedule import FEATURES, LOCATION
from dpbandit.problem import Problem

_LOG_SIZES = np.arange(-14, 14, 0.08)
_SIZE_PRIOR = -0.78 * np.abs(_LOG_SIZES + 1.3)

# A location must be found to within the rewards' spread, so its grid is fine. Zero is a good bet.
_LOG_SHIFTS = np.arange(-9, 11, 0.004)
_SHIFT_PRIOR = -0.3 * np.abs(_LOG_SHIFTS + 0.5)
_SHIFT_PRIOR -= np.log(2 * np.exp(_SHIFT_PRIOR).sum())
_LOCATIONS = np.concatenate([-np.exp(_LOG_SHIFTS[::-1]), [0], np.exp(_LOG_SHIFTS)])
_LOCATION_PRIOR = np.concatenate([_SHIFT_PRIOR[::-1], [0], _SHIFT_PRIOR])


def grid(task: int, problem: Problem) -> Floats:
    bound = problem.context_bound if task == FEATURES else problem.reward_bound
    points: Floats = bound * (_LOCATIONS if task == LOCATION else np.exp(_LOG_SIZES))
    return points


def log_prior(task: int) -> Floats:
    prior: Floats = _LOCATION_PRIOR if task == LOCATION else _SIZE_PRIOR
    return prior
