"""A private choice of signed coordinates: the vertices of the l1 ball that a batch favours."""

from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import clamp
from dpbandit.privacy.release import noisy_top

_SPAN = 4.0  # replacing a user moves each score by at most 2, up or down


class Votes(NamedTuple):
    """A score for each coordinate, one row an arm. A user votes once, in one row, in [-1, 1]."""

    totals: Floats

    @classmethod
    def empty(cls, rows: int, size: int) -> "Votes":
        return cls(np.zeros((rows, size)))

    @staticmethod
    def charge(
        name: str, mu: float, rounds: range, picks: int, carry: float, next_picks: int
    ) -> Charge:
        return Charge.gumbel(name, _SPAN, mu, rounds, picks, carry, next_picks)

    def choose(
        self,
        earlier: "Votes",
        weight: float,
        taken: tuple[Ints, Ints],
        log_odds: float,
        charge: Charge,
        rng: np.random.Generator,
    ) -> tuple[Ints, Floats]:
        """Each row's best coordinates and their signs, best first.

        The last batch's votes count at `weight`, which `Epoch.carried` gives. `taken` holds the
        rows and coordinates to avoid, and `log_odds` favours a positive sign. Both must be public.
        """
        totals = self.totals + weight * earlier.totals if weight else self.totals
        scores = np.stack([totals + log_odds * charge.scale, -totals], axis=1)
        scores[taken[0], :, taken[1]] = -np.inf
        chosen = noisy_top(scores.reshape(len(scores), -1), charge, rng)
        negative, coordinates = np.divmod(chosen, totals.shape[1])
        return coordinates, 1.0 - 2.0 * negative


@helper
def add_votes(votes: Votes, row: int, features: Floats, level: float, weight: float) -> None:
    """Vote `weight` for each coordinate that is above a level, and against the others."""
    totals, vote = votes.totals[row], clamp(weight, 1.0)
    for j in range(totals.size):
        totals[j] += vote if features[j] > level else -vote
