"""What a noisy Gram matrix tells: the loss's curvature, and how many users an arm had."""

import numpy as np
from numpy.typing import NDArray

from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.tuning import TUNING


def denoised(gram: Floats, active: NDArray[np.bool_], users: Floats, noise: float) -> Floats:
    """Each arm's Gram matrix of unit vectors, shrunk towards that of `users` isotropic ones.

    Noise alone spreads the eigenvalues up to a known edge. A deviation within it is dropped, and
    one beyond it is corrected for the noise's push (Gavish and Donoho 2017).
    """
    size = active.sum(1, keepdims=True)
    pairs = active[:, :, None] & active[:, None, :]
    level = users[:, None] / size
    deviations, axes = np.linalg.eigh((gram - level[:, None] * np.eye(gram.shape[1])) * pairs)
    edge = 2 * np.sqrt(size) * noise + 1e-6
    believed = np.sign(deviations) * np.sqrt(np.maximum(deviations**2 - edge**2, 0))
    # The trace is the number of users, so what a strong axis takes, the ordinary ones lack.
    ordinary = np.maximum(size - (believed != 0).sum(1, keepdims=True), 1)
    rest = np.clip(level - believed.sum(1, keepdims=True) / ordinary, level / 8, level)
    values = np.where(believed == 0, rest, level + believed)
    values = np.maximum(values, TUNING.least_curvature * np.minimum(rest, edge))
    cleaned: Floats = (axes * values[:, None]) @ axes.mT * pairs
    return cleaned


def traffic(gram: Floats, active: NDArray[np.bool_], expected: Floats, noise: float) -> Floats:
    """Each arm's users. Their true number is the trace, and their total is public."""
    counted = (np.diagonal(gram, axis1=1, axis2=2) * active).sum(1)
    doubt = (TUNING.traffic_drift * expected.mean()) ** 2
    users = expected + (counted - expected) * doubt / (doubt + 2 * noise**2 * active.sum(1))
    users = np.maximum(users, expected.mean() / 50)
    scaled: Floats = users * (expected.sum() / users.sum())
    return scaled
