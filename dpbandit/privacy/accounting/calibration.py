"""The least noise that the accountant allows a given sequence of releases."""

import functools
import math
from collections.abc import Sequence

from dpbandit.privacy.accounting.budget import Budget, last_safe
from dpbandit.privacy.accounting.charge import Charge, steps_of
from dpbandit.privacy.accounting.composition import Step, composed_delta, fits_grid, zcdp_cost

# Longer sequences get zCDP's noise, since they take long to compose.
_MOST_STEPS = 32
_MOST_GAUSSIANS = 4
_MARGIN = 1 - 1e-6  # for rounding


def affordable_rho(budget: Budget, charges: Sequence[Charge]) -> float:
    """How many times its rho each charge may cost, if one user pays them all, in this order.

    The charges are Gaussian releases and Gumbel choices.
    """
    total = sum(charge.rho for charge in charges)
    if all(charge.noise == "gaussian" for charge in charges):
        return budget.mu**2 / 2 * _MARGIN / total
    return _composed_rho(budget, steps_of(charges)) * _MARGIN


@functools.lru_cache(maxsize=1024)
def _composed_rho(budget: Budget, steps: tuple[Step, ...]) -> float:
    def scaled(rho: float) -> tuple[Step, ...]:
        return tuple((kind, size * math.sqrt(rho)) for kind, size in steps)

    def allowed(rho: float) -> bool:
        return composed_delta(scaled(rho), budget.epsilon) <= budget.delta

    loose = budget.rho / zcdp_cost(steps)
    ample = 4 * loose
    gaussians = sum(kind == "gaussian" for kind, _ in steps)
    short = len(steps) <= _MOST_STEPS and gaussians <= _MOST_GAUSSIANS
    if loose == math.inf or not short or not fits_grid(scaled(ample)):
        return loose
    return last_safe(allowed, loose, ample, tolerance=0.02)
