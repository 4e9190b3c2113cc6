"""The medians' grids, in units of a declared bound, and their log priors. They span many orders."""

import numpy as np

_LOG_SIZES = np.arange(-14, 14, 0.08)
SIZES = np.exp(_LOG_SIZES)
SIZE_PRIOR = -0.78 * np.abs(_LOG_SIZES + 1.3)

# A location must be found to within the rewards' spread, so its grid is fine. Zero is a good bet.
_LOG_SHIFTS = np.arange(-9, 11, 0.004)
_SHIFT_PRIOR = -0.3 * np.abs(_LOG_SHIFTS + 0.5)
_SHIFT_PRIOR -= np.log(2 * np.exp(_SHIFT_PRIOR).sum())
LOCATIONS = np.concatenate([-np.exp(_LOG_SHIFTS[::-1]), [0], np.exp(_LOG_SHIFTS)])
LOCATION_PRIOR = np.concatenate([_SHIFT_PRIOR[::-1], [0], _SHIFT_PRIOR])
