"""The weights' posterior: a normal likelihood in information form, and expectation propagation."""

from collections.abc import Callable

import numpy as np

from dpbandit.numerics.arrays import Bools, Floats
from dpbandit.numerics.matrices import diagonals, inverses, times
from dpbandit.optim.corrective.model.vertices import widened

_STEP = 0.8  # of a site's update


class Posterior:
    """One for each model. The likelihood is kept apart from the prior, which may be revised.

    A released gradient is `jacobian (true - mean)` and noise. Gradients are carried from epoch
    to epoch, and so are their Jacobians.
    """

    def __init__(self, intercepts: Floats) -> None:
        self.mean, models = intercepts[:, None].copy(), len(intercepts)
        matrices, vectors = np.zeros((4, models, 1, 1)), np.zeros((4, models, 1))
        self.covariance, self._information, self._jacobian, self._sampling = matrices
        self._shift, self._offset, self._site_precision, self._site_shift = vectors

    def widen(self, slots: int) -> None:
        vars(self).update({name: widened(array, slots) for name, array in vars(self).items()})

    def clear_sites(self, slots: Bools | tuple[object, ...]) -> None:
        """Mark the slots whose prior is new."""
        self._site_precision[slots] = 0  # type: ignore[index]

    def carry(self, weights: Floats) -> None:
        """Follow the mechanism, which has scaled each model's earlier gradients by these."""
        self._offset *= weights[:, None]
        self._jacobian *= weights[:, None, None]
        self._sampling *= (weights * weights)[:, None, None]

    def observe(self, gradient: Floats, jacobian: Floats, sampling: Floats, noise: float) -> None:
        """Take in a gradient at `mean`, with its sampling covariance and its privacy noise."""
        self._jacobian += jacobian
        self._offset += times(jacobian, self.mean)
        self._sampling += sampling
        gain = self._jacobian.mT @ _inverse_with(self._sampling, noise**2 + 1e-6)
        self._information += gain @ self._jacobian
        self._shift += times(gain, gradient + self._offset)

    def forget(self, kept: Floats) -> None:
        self._information *= kept[:, None, None]
        self._shift *= kept[:, None]

    def update(
        self,
        rough: tuple[Floats, Floats],
        tilt: Callable[[Floats], tuple[Floats, Floats]],
        sweeps: int,
    ) -> None:
        """Expectation propagation (Minka 2001), in which a normal site stands for each prior.

        Args:
            rough: The means and deviations that new sites begin with.
            tilt: From each weight's likelihood, with the others integrated out, as a precision and
                a shift, to its mean and variance under its true prior.
        """
        new = self._site_precision == 0
        sites = np.where(new, rough[1] ** -2, self._site_precision)
        shifts = np.where(new, rough[0] * sites, self._site_shift)
        for sweep in range(sweeps + 1):
            self.covariance = _inverse_with(self._information, sites)
            self.mean = times(self.covariance, self._shift + shifts)
            if sweep < sweeps:
                precision = np.maximum(1 / self.covariance.diagonal(0, 1, 2) - sites, 1e-9 * sites)
                shift = self.mean * (precision + sites) - shifts
                mean, variance = tilt(np.array([precision, shift]))
                total = 1 / variance
                wanted = np.maximum(total - precision, 0.1 * np.minimum(precision, total))
                sites = sites + _STEP * (wanted - sites)
                shifts = shifts + _STEP * (mean * (wanted + precision) - shift - shifts)
        self._site_precision, self._site_shift = sites, shifts

    def drop(self, slots: Bools) -> None:
        """Fix these weights at zero."""
        for matrices in (self._information, self.covariance):
            matrices[slots] = matrices.mT[slots] = 0
        self._jacobian.mT[slots] = self._shift[slots] = self.mean[slots] = 0
        self.clear_sites(slots)


def _inverse_with(matrices: Floats, diagonal: Floats | float) -> Floats:
    total = matrices.copy()
    diagonals(total)[:] += diagonal
    return inverses(total)
