"""The least noise that the accountant allows a given sequence of releases."""

import functools
import math
from collections.abc import Sequence

from dpbandit.privacy.accounting.budget import Budget, last_safe
from dpbandit.privacy.accounting.charge import Charge, steps_of
from dpbandit.privacy.accounting.composition import Step, composed_delta, fits_grid, zcdp_cost

_MARGIN = 1 - 1e-6  # for rounding


def affordable_rho(budget: Budget, charges: Sequence[Charge]) -> float:
    """How many times its rho each charge may cost, if one user pays them all, in this order.

    The charges are Gaussian releases and Gumbel choices.
    """
    total = sum(charge.rho for charge in charges)
    if all(charge.noise == "gaussian" for charge in charges):
        return budget.mu**2 / 2 * _MARGIN / total
    # k rounds cost what one does at k times each size.
    return (
        _composed_rho(budget.epsilon, budget.delta, steps_of(charges))
        * _MARGIN
        / budget.rounds_per_user**2
    )


@functools.lru_cache(maxsize=1024)
def _composed_rho(epsilon: float, delta: float, steps: tuple[Step, ...]) -> float:
    budget = Budget(epsilon, delta)

    def allowed(factor: float) -> bool:
        scaled = tuple((kind, size * factor) for kind, size in steps)
        return fits_grid(scaled) and composed_delta(scaled, budget.epsilon) <= budget.delta

    if budget.epsilon == math.inf:
        return math.inf
    cost = zcdp_cost(steps)
    loose = math.sqrt(budget.rho / cost)
    ample = (budget.epsilon + 4 * budget.mu) / math.sqrt(2 * cost)
    return last_safe(allowed, loose, ample, tolerance=5e-3) ** 2
