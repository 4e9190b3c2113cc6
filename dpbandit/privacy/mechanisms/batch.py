"""A noisy mean of one batch's gradients."""

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel
from dpbandit.privacy.accounting.budget import Budget
from dpbandit.privacy.mechanisms.clipping import add_clipped, checked_clip
from dpbandit.privacy.mechanisms.generalized import Noise, calibrated_charge
from dpbandit.privacy.release import Calibrated, release


class BatchMean(Calibrated):
    """Means of vectors clipped in the lr norm, with Gaussian (r = 2) or generalized noise.

    The whole budget covers a user who is in at most `uses` batches. A batch's size is public.
    """

    def __init__(
        self,
        clip: float,
        order: float,
        uses: int,
        users: int,
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        self.clip = checked_clip(clip, budget)
        self._charge = calibrated_charge(2 * self.clip, order, uses, users, budget)
        self.scale, self._order, self._noise = self._charge.scale, order, Noise(self._charge, rng)

    def release(self, rows: Floats, weights: Floats) -> Floats:
        """The noisy mean of `weights[i] * rows[i]`."""
        total = _clipped_sum(rows, weights, self.clip, self._order)
        return release(self._charge, total, self._randomise) / len(rows)

    def _randomise(self, total: Floats) -> Floats:
        noise = np.zeros_like(total)
        if self.scale > 0:
            self._noise.fill(noise.reshape(1, -1))
        return total + noise


@kernel
def _clipped_sum(rows: Floats, weights: Floats, clip: float, order: float) -> Floats:
    total = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        add_clipped(total, rows[i], weights[i], clip, order)
    return total
