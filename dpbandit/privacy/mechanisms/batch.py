"""A noisy mean of one batch's gradients."""

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel
from dpbandit.privacy.accounting.budget import Budget
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import add_clipped, checked_clip
from dpbandit.privacy.mechanisms.generalized import Noise, noise_charge, noise_scale


class BatchMean:
    """Means of vectors clipped in the lr norm, with Gaussian (r = 2) or generalized noise.

    The whole budget covers a user who is in at most `uses` batches. A batch's size is public.
    """

    def __init__(
        self, clip: float, order: float, uses: int, budget: Budget, rng: np.random.Generator
    ) -> None:
        self.clip = checked_clip(clip, budget)
        self.scale = noise_scale(2 * self.clip, order, uses, budget)
        self._order, self._uses, self._noise = order, uses, Noise(order, self.scale, rng)

    def release(self, rows: Floats, weights: Floats) -> Floats:
        """The noisy mean of `weights[i] * rows[i]`."""
        noise = np.zeros(rows.shape[1])
        if self.scale > 0:
            self._noise.fill(noise.reshape(1, -1))
        return (_clipped_sum(rows, weights, self.clip, self._order) + noise) / len(rows)

    def charge(self, name: str, users: int) -> Charge:
        return noise_charge(name, 2 * self.clip, self._order, self._uses, self.scale, users)


@kernel
def _clipped_sum(rows: Floats, weights: Floats, clip: float, order: float) -> Floats:
    total = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        add_clipped(total, rows[i], weights[i], clip, order)
    return total
