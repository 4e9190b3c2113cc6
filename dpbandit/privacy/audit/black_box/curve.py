"""The whole trade-off curve that a ledger claims, which says far more than one (epsilon, delta)."""

import math
from typing import Any, NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.budget import gaussian_delta
from dpbandit.privacy.accounting.charge import steps_of
from dpbandit.privacy.accounting.composition import composed_delta, fits_grid
from dpbandit.privacy.accounting.ledger import Privacy

_POINTS = 33


class Curve(NamedTuple):
    """Pairs (epsilon, delta) that all hold."""

    epsilons: Floats
    deltas: Floats

    @classmethod
    def of(cls, privacy: Any, user: int) -> "Curve | None":
        """What one round's user is promised, if all their charges are Gaussian or Gumbel.

        A `Ledger` promises no one curve, since its charges differ from run to run.
        """
        bill = privacy.charges_on(user) if type(privacy) is Privacy else []
        kinds = {charge.noise for charge in bill}
        if not bill or kinds - {"gaussian", "gumbel"} or not all(charge.scale for charge in bill):
            return None
        epsilons, steps = np.linspace(0, min(privacy.epsilon, 50), _POINTS), steps_of(bill)
        if kinds == {"gaussian"}:
            mu = math.sqrt(2 * sum(charge.rho for charge in bill))
            return cls(epsilons, np.array([gaussian_delta(mu, epsilon) for epsilon in epsilons]))
        if not fits_grid(steps):
            return None
        return cls(epsilons, np.array([composed_delta(steps, epsilon) for epsilon in epsilons]))

    def allowed(self, chances: Floats | float) -> Floats:
        """The most that an event's chance may be, given its chance on the neighbour."""
        rare = np.asarray(chances)[..., None]
        direct = np.exp(self.epsilons) * rare + self.deltas
        by_complement = 1 - np.exp(-self.epsilons) * (1 - rare - self.deltas)
        most: Floats = np.minimum(direct, by_complement).min(-1)
        return most
