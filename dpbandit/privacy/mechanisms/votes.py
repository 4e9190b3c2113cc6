"""A private choice of signed coordinates: the vertices of the l1 ball that a batch favours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper
from dpbandit.privacy.mechanisms.clipping import clamp
from dpbandit.privacy.selection import gumbel_top

SPAN = 4.0  # replacing a user moves each score by at most 2, up or down


class Votes(NamedTuple):
    """A score for each coordinate, one row an arm. A user votes once, in one row, within [-1, 1].

    A batch's votes count in the choice that ends the batch, at a lower weight in the next one,
    and never again.
    """

    totals: Floats
    carried: Floats  # the last batch's weighted totals, over its noise scale

    @classmethod
    def empty(cls, rows: int, size: int) -> "Votes":
        return cls(np.zeros((rows, size)), np.zeros((rows, size)))

    def choose(
        self,
        picks: int,
        scale: float,
        carry: float,
        taken: NDArray[np.bool_],
        rng: np.random.Generator,
    ) -> tuple[Ints, Floats]:
        """Each row's `picks` coordinates and their signs, best first, avoiding `taken` ones.

        For this batch's users each pick has a loss range of SPAN / scale, and each pick of the
        next call one of carry * SPAN / scale. With a scale of 0 there is no noise.
        """
        fresh = self.totals / (scale or 1)
        scores = fresh + self.carried
        self.carried[:] = carry * fresh
        self.totals.fill(0)
        signed = np.where(taken[:, None], -np.inf, scores[:, None] * [[1], [-1]])
        chosen = gumbel_top(signed.reshape(len(scores), -1), picks, 1.0 if scale else 0.0, rng)
        negative, coordinates = np.divmod(chosen, scores.shape[1])
        return coordinates, 1.0 - 2.0 * negative


@helper
def add_votes(votes: Votes, row: int, features: Floats, level: float, weight: float) -> None:
    """Vote `weight` for each coordinate that is above a level, and against the others."""
    totals, vote = votes.totals[row], clamp(weight, 1.0)
    for j in range(totals.size):
        totals[j] += vote if features[j] > level else -vote
