"""What the noisy Gram matrices tell of each arm's users, and of their features' second moment."""

import functools
import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.model.posterior import times
from dpbandit.privacy.mechanisms.moments import COUNT_WEIGHT, NoisyMoments

_SHIFT, _DRIFT = 0.3, 0.04  # prior deviations of a whitened mean's change, and of a covariance's


def users_of(released: NoisyMoments, total: int, traffic: Floats, trust: bool) -> Floats:
    """Each arm's users, drawn towards its last share of the traffic. Their total is public."""
    expected = total * traffic
    if not trust:  # play was uniform
        return expected
    even = total / len(traffic)
    surprise = released.users - expected
    gain = 1 / (1 + (released.noise / COUNT_WEIGHT / (0.4 * even)) ** 2)
    users: Floats = np.maximum(expected + gain * (surprise - surprise.mean()), 0.01)
    return users * (total / float(users.sum()))


def deviations(released: NoisyMoments, users: Floats, emphasis: Floats) -> tuple[Floats, Floats]:
    """How the whitened second moment differs from the identity: in this epoch, and in general.

    Whitened coordinate j entered with the factor `emphasis[:, j]`. Each entry is shrunk by its own
    noise, under a prior variance that is fitted to them all.
    """
    identity, border = _patterns(emphasis.shape[1])
    expected = emphasis[:, :, None] * (emphasis * users[:, None])[:, None]
    errors = (released.gram - expected * identity) * expected
    squares, noise = expected * expected, (released.noise**2 + 1e-6) * (1 + identity)
    fourth = np.sum(squares * squares, axis=(1, 2), keepdims=True)
    excess = np.sum(errors * errors - noise * squares, axis=(1, 2), keepdims=True) / fourth
    excess -= 2 * math.sqrt(2) * released.noise**2 / np.sqrt(fourth)  # what noise alone may give
    prior = np.maximum(excess, 0) + _DRIFT**2 + _SHIFT**2 * border
    variance = squares + noise / prior
    return errors / variance, errors / (variance + 2 * squares / (users[:, None, None] * prior))


def with_factor(
    released: NoisyMoments, users: Floats, emphasis: Floats, axis: Floats, now: Floats, root: Floats
) -> tuple[Floats, Floats]:
    """This epoch's deviation and the second moment's root, with any clear excess along an axis.

    A factor that many features share is too faint in any one entry, and plain along its axis.
    """
    axis = axis / np.sqrt(np.vecdot(axis, axis))[:, None]
    entered = emphasis * axis
    fourth = np.vecdot(entered, entered) ** 2 + 1e-100
    seen = np.vecdot(entered, times(released.gram, entered))
    seen -= users * np.vecdot(entered * entered, emphasis * emphasis)
    noise = 2 * fourth * (released.noise**2 + users * fourth)
    excess = (seen - 4 * noise / np.maximum(seen, 1e-100)) / (users * fourth)
    excess = (excess - np.vecdot(axis, times(now, axis))).clip(0, now.shape[1])[:, None, None]
    if not excess.any():
        return now, root
    outer = axis[:, :, None] * axis[:, None]
    return now + excess * outer, root + (np.sqrt(1 + excess) - 1) * (root @ outer)


def corrected(root: Floats, deviation: Floats) -> Floats:
    """A square root of the second moment, moved by a deviation. It stays invertible."""
    size = np.sqrt(np.sum(deviation * deviation, axis=(1, 2), keepdims=True))
    moved: Floats = root + root @ (deviation / np.maximum(2, size * math.sqrt(2)))
    return moved / np.sqrt(np.vecdot(moved[:, 0], moved[:, 0]))[:, None, None]


@functools.lru_cache(maxsize=64)
def _patterns(size: int) -> tuple[Floats, Floats]:
    """The identity, and the weight of each entry in the features' mean."""
    first = np.arange(size) == 0
    return np.eye(size), np.add.outer(first * 1.0, first) / math.sqrt(size)
