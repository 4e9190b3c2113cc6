"""Generalized Gaussian noise (Bassily, Guzman and Nandi 2021).

Its density is proportional to exp(-||z||_r^2 / (2 scale^2)), for r >= 2. On a value whose
sensitivity in the lr norm is S, it costs rho = (r - 1) (S / scale)^2 / 2 in zCDP.
"""

import math

import numpy as np

from dpbandit.arrays import Floats
from dpbandit.jit import kernel
from dpbandit.powers import power
from dpbandit.privacy.budget import Budget
from dpbandit.privacy.ledger import Charge
from dpbandit.vectors import norm

_CANDIDATES = 512


def noise_order(q: float, dim: int) -> float:
    """The r that suits errors measured in the lq norm."""
    return max(2.0, min(q, math.log(dim)))


def norm_ratio(order: float, q: float, dim: int) -> float:
    """The largest norm of that order among vectors of lq norm 1."""
    return float(dim ** max(0.0, 1 / order - 1 / q))


def noise_scale(
    sensitivity: float, order: float, uses: float, budget: Budget, share: float = 1.0
) -> float:
    """The scale at which `uses` releases spend a share of the budget. Gaussian noise uses GDP."""
    rho = share * (budget.mu**2 / 2 if order == 2 else budget.rho)
    return sensitivity * math.sqrt(uses * (order - 1) / (2 * rho))


def noise_charge(
    name: str, sensitivity: float, order: float, uses: float, scale: float, users: int
) -> Charge:
    return Charge(
        name=name,
        noise="gaussian" if order == 2 else "generalized gaussian",
        sensitivity=sensitivity,
        scale=scale,
        rounds=range(users),
        uses=uses,
        smoothness=order - 1,
    )


@kernel
def fill_noise(rows: Floats, order: float, scale: float, rng: np.random.Generator) -> None:
    """Make each row an independent draw. Order 2 is Gaussian noise of standard deviation scale."""
    flat = rows.reshape(-1)
    if order == 2:
        for j in range(flat.size):
            flat[j] = scale * rng.standard_normal()
        return
    # Entries of density exp(-|y|^r / r), by rejection from the normal, give a row's direction.
    candidates, costs = np.empty(_CANDIDATES), np.empty(_CANDIDATES)
    filled = 0
    while filled < flat.size:
        count = min(_CANDIDATES, flat.size - filled)
        for j in range(count):
            candidates[j] = rng.standard_normal()
        for j in range(count):
            size = abs(candidates[j])
            costs[j] = (power(size, order) - 1) / order - (size * size - 1) / 2
        for j in range(count):
            flat[filled] = candidates[j]
            filled += rng.standard_exponential() >= costs[j]
    for i in range(len(rows)):
        row = rows[i]
        factor = scale * math.sqrt(2 * rng.standard_gamma(row.size / 2)) / norm(row, order)
        for j in range(row.size):
            row[j] *= factor
