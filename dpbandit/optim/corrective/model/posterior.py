"""The weights' posterior: a normal likelihood in information form, and expectation propagation."""

from collections.abc import Callable

import numpy as np

from dpbandit.numerics.arrays import Bools, Floats

Tilt = Callable[[Floats, Floats], tuple[Floats, Floats]]
_STEP = 0.8  # of a site's update


class Posterior:
    """One for each model. The likelihood is kept apart from the prior, which may be revised.

    A released gradient is `jacobian (true - played)` and noise. Gradients are carried from epoch
    to epoch, and so are their Jacobians.
    """

    def __init__(self, intercepts: Floats) -> None:
        self.mean, models = intercepts[:, None].copy(), len(intercepts)
        self.covariance, self._information, self._jacobian, self._noise = np.zeros(
            (4, models, 1, 1)
        )
        self._shift, self._offset, self._site_precision, self._site_shift = np.zeros((4, models, 1))

    def widen(self, slots: int) -> None:
        vars(self).update({name: widened(array, slots) for name, array in vars(self).items()})

    def reset_sites(self, slots: Bools, means: Floats, deviations: Floats) -> None:
        """A first normal stand-in for these slots' priors."""
        self._site_precision = np.where(slots, deviations**-2, self._site_precision)
        self._site_shift = np.where(slots, means * self._site_precision, self._site_shift)

    def carry(self, weights: Floats) -> None:
        """Follow the mechanism, which has scaled each model's earlier gradients by these."""
        self._offset *= weights[:, None]
        self._jacobian *= weights[:, None, None]
        self._noise *= weights[:, None, None] ** 2

    def observe(self, gradient: Floats, jacobian: Floats, sampling: Floats, noise: float) -> None:
        """Take in a gradient at `mean`, with its sampling covariance and its privacy noise."""
        self._jacobian += jacobian
        self._offset += times(jacobian, self.mean)
        self._noise += sampling
        covariance = self._noise + (noise**2 + 1e-6) * np.eye(gradient.shape[1])
        gain = np.linalg.solve(covariance, self._jacobian).mT
        self._information += gain @ self._jacobian
        self._shift += times(gain, gradient + self._offset)

    def forget(self, kept: Floats) -> None:
        self._information *= kept[:, None, None]
        self._shift *= kept[:, None]

    def update(self, tilt: Tilt, sweeps: int) -> None:
        """Expectation propagation (Minka 2001).

        `tilt` takes each weight's likelihood, with the others integrated out, as a precision and
        a shift. It returns the weight's mean and variance under its true prior.
        """
        identity = np.eye(self.mean.shape[1])
        for sweep in range(sweeps + 1):
            sites, shifts = self._site_precision, self._site_shift
            self.covariance = np.linalg.inv(self._information + sites[:, :, None] * identity)
            self.mean = times(self.covariance, self._shift + shifts)
            if sweep == sweeps:
                return
            variance = self.covariance.diagonal(axis1=1, axis2=2)
            precision = np.maximum(1 / variance - sites, 1e-9 * sites)
            shift = self.mean * (precision + sites) - shifts
            mean, variance = tilt(precision, shift)
            total = 1 / variance
            wanted = np.maximum(total - precision, 0.1 * np.minimum(precision, total))
            self._site_precision = sites + _STEP * (wanted - sites)
            self._site_shift = shifts + _STEP * (mean * (wanted + precision) - shift - shifts)

    def drop(self, kept: Bools) -> None:
        """Fix the other slots' weights at zero."""
        pairs = kept[:, :, None] & kept[:, None]
        self._information *= pairs
        self.covariance *= pairs
        self._jacobian *= kept[:, None]
        self._shift *= kept
        self.mean *= kept


def times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def widened(array: np.ndarray, slots: int, fill: float = 0) -> np.ndarray:
    """With `slots` entries along every axis but the first."""
    wide = np.full((len(array), *[slots] * (array.ndim - 1)), fill, array.dtype)
    wide[tuple(map(slice, array.shape))] = array
    return wide
