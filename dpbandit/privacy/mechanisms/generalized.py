"""Generalized Gaussian noise (Bassily, Guzman and Nandi 2021).

Its density is proportional to exp(-||z||_r^2 / (2 scale^2)), for r >= 2. On a value whose
sensitivity in the lr norm is S, it costs rho = (r - 1) (S / scale)^2 / 2 in zCDP.
"""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel
from dpbandit.numerics.sampling import Sampler
from dpbandit.numerics.vectors import norm
from dpbandit.privacy.accounting.budget import Budget
from dpbandit.privacy.accounting.charge import Charge


def noise_order(q: float, dim: int) -> float:
    """The r that suits errors measured in the lq norm."""
    return max(2.0, min(q, math.log(dim)))


def norm_ratio(order: float, q: float, dim: int) -> float:
    """The largest norm of that order among vectors of lq norm 1."""
    return float(dim ** max(0.0, 1 / order - 1 / q))


def calibrated_charge(
    sensitivity: float, order: float, uses: float, users: int, budget: Budget, share: float = 1.0
) -> Charge:
    """The noise at which `uses` releases spend a share of the budget. Gaussian noise uses GDP."""
    rho = share * (budget.mu**2 / 2 if order == 2 else budget.rho)
    return Charge(
        name="",
        noise="gaussian" if order == 2 else "generalized gaussian",
        sensitivity=sensitivity,
        scale=sensitivity * math.sqrt(uses * (order - 1) / (2 * rho)),
        rounds=range(users),
        uses=uses,
        smoothness=order - 1,
    )


class Noise:
    """A source of a charge's noise, Gaussian or generalized."""

    def __init__(self, charge: Charge, rng: np.random.Generator) -> None:
        self._order, self._scale = charge.smoothness + 1, charge.scale
        self._rng, self._sampler = rng, Sampler.seeded(rng, self._order)

    def fill(self, rows: Floats) -> None:
        """Make each row an independent draw."""
        self._sampler.normal(rows, self._scale)
        if self._order != 2:  # entries of density exp(-|y|^r / r) give only a row's direction
            lengths = self._scale * np.sqrt(self._rng.chisquare(rows.shape[1], len(rows)))
            _stretch(rows, self._order, lengths)


@kernel
def _stretch(rows: Floats, order: float, lengths: Floats) -> None:
    for i in range(len(rows)):
        row = rows[i]
        factor = lengths[i] / norm(row, order)
        for j in range(row.size):
            row[j] *= factor
