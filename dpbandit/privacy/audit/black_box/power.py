"""How large a leak the tests would catch, measured on simulated Gaussian releases.

Such a release is the audit's best case. A shift is in standard deviations, and is its mu of GDP.
"""

from collections.abc import Callable

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.budget import last_safe
from dpbandit.privacy.audit.black_box.bounds import limits
from dpbandit.privacy.audit.black_box.canaries import Guesses, chance_of

POWER = 0.95
_TRIALS = 100
_THRESHOLDS = np.linspace(0, 4, 9)[:, None]
_LARGEST_SHIFT = 20.0


def shift_for_pairs(runs: int, allowed: Callable[[Floats], Floats], risk: float) -> float:
    """The least shift that an event on `runs` runs of each neighbour refutes at that power."""
    from scipy.special import ndtr

    def caught(shift: float) -> bool:
        rng, shape = np.random.default_rng(0), (len(_THRESHOLDS), _TRIALS)
        often, rarely = (rng.binomial(runs, ndtr(s - _THRESHOLDS), shape) for s in (shift, 0))
        low, high = limits(often, rarely, runs, risk)
        return bool((low > allowed(high)).mean(1).max() >= POWER)

    return _least(caught)


def shift_for_canaries(canaries: int, epsilon: float, delta: float, risk: float) -> float:
    """The same for guesses at that many canaries."""

    def caught(shift: float) -> bool:
        from scipy.special import ndtr

        rng, shape = np.random.default_rng(0), (len(_THRESHOLDS), _TRIALS)
        right, wrong = ndtr(shift / 2 - _THRESHOLDS), ndtr(-shift / 2 - _THRESHOLDS)
        made = (canaries * (right + wrong)).astype(int)
        unlucky = np.quantile(rng.binomial(made, right / (right + wrong), shape), 1 - POWER, axis=1)
        counts = zip(unlucky.astype(int), made[:, 0], strict=True)
        return any(chance_of(Guesses(*pair, canaries), epsilon, delta) <= risk for pair in counts)

    return _least(caught)


def _least(caught: Callable[[float], bool]) -> float:
    return last_safe(caught, _LARGEST_SHIFT, 0.0, 0.02) if caught(_LARGEST_SHIFT) else np.inf
