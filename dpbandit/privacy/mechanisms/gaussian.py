"""The Gaussian mechanism on a batch of users."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import add_clipped, checked_input
from dpbandit.privacy.release import noisy


class GaussianSum(NamedTuple):
    """Sums of vectors clipped in l2, one row an arm, released together and then emptied.

    A user adds once, to one row. Replacing the user moves one row by 2 clip, or two rows by clip
    each, so the l2 sensitivity of all rows together is 2 clip.
    """

    totals: Floats
    clip: float

    @classmethod
    def empty(cls, rows: int, size: int, clip: float = 1.0) -> "GaussianSum":
        return cls(np.zeros((rows, size)), checks.number("clip", clip, above=0))

    def add(self, row: int, vector: ArrayLike) -> None:
        _add(self, *checked_input(row, vector, self.totals.shape))

    def scale(self, mu: float) -> float:
        """The standard deviation of the noise that makes a release mu-GDP."""
        return 2 * self.clip / mu

    def charge(self, name: str, mu: float, rounds: range) -> Charge:
        """The cost of a release under mu-GDP, and so (mu^2 / 2)-zCDP."""
        return Charge.gaussian(name, 2 * self.clip, mu, rounds)

    def release(self, mu: float | Charge, rng: np.random.Generator) -> Floats:
        """Every row with fresh noise: that of a charge, or that which makes it mu-GDP."""
        charge = mu if isinstance(mu, Charge) else self.charge("", mu, range(0))
        released = noisy(self.totals, charge, rng)
        self.totals.fill(0)
        return released


@helper
def add_to_sum(sums: GaussianSum, row: int, vector: Floats, weight: float) -> None:
    """`GaussianSum.add` of `weight * vector`, for compiled code."""
    add_clipped(sums.totals[row], vector, weight, sums.clip, 2.0)


@kernel
def _add(sums: GaussianSum, row: int, vector: Floats) -> None:
    add_to_sum(sums, row, vector, 1.0)
