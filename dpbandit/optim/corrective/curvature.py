"""A usable Gram matrix from a noisy one."""

import numpy as np
from numpy.typing import NDArray

from dpbandit.arrays import Floats
from dpbandit.optim.corrective.tuning import TUNING


def denoised(gram: Floats, active: NDArray[np.bool_], users: float, noise: float) -> Floats:
    """Each arm's Gram matrix of unit vectors, shrunk towards that of `users` isotropic ones.

    Noise alone spreads the eigenvalues up to a known edge. A deviation within it is dropped, and
    one beyond it is corrected for the noise's push (Gavish and Donoho 2017).
    """
    size = active.sum(1, keepdims=True)
    pairs = active[:, :, None] & active[:, None, :]
    level = users / size
    deviations, axes = np.linalg.eigh((gram - level[:, None] * np.eye(gram.shape[1])) * pairs)
    edge = 2 * TUNING.noise_edge * np.sqrt(size) * noise + 1e-6
    believed = np.sign(deviations) * np.sqrt(np.maximum(deviations**2 - edge**2, 0))
    values = np.maximum(level + believed, TUNING.least_curvature * np.minimum(level, edge))
    cleaned: Floats = (axes * values[:, None]) @ axes.mT * pairs
    return cleaned
