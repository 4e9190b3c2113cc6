"""How an epoch's users are measured: which coordinates get their features' bounded length."""

from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.matrices import inverses
from dpbandit.optim.corrective.model.residuals import Residuals
from dpbandit.optim.corrective.model.vertices import Vertices
from dpbandit.optim.corrective.rounds import UNUSED


class Design(NamedTuple):
    """Whitened coordinates are `inverse_root` times the slots' values. Each has its `emphasis`."""

    inverse_root: Floats  # (models, slots, slots)
    variances: Floats  # (models, slots): of each whitened coordinate's weight
    emphasis: Floats  # (models, slots): the squares sum to 1
    width: Floats  # (models,): about how many coordinates are in doubt
    gains: Floats  # (models,): the expected slope of a gradient at full emphasis

    @property
    def whitening(self) -> Floats:
        return self.emphasis[:, :, None] * self.inverse_root


def design(
    vertices: Vertices,
    covariance: Floats,
    residuals: Residuals,
    levels: Floats,
    users: Floats,
    noise: float,
    spikiness: float,
) -> Design:
    """Choose the clips, and emphasise what is most in doubt, but evenly all that will be pinned.

    Features that are mostly 0 seldom compete for a row's length, so their emphasis is flatter.
    """
    root, noise = vertices.root, max(noise, 1e-3)
    variances = np.abs(np.vecdot(root.mT, root.mT @ covariance))
    variances[:, 1:] *= vertices.indices[:, 1:] != UNUSED
    shares = variances / variances.sum(1, keepdims=True)
    width = 1 / np.vecdot(shares, shares)
    residuals.choose_clip(np.sqrt(users / width) / noise, spikiness, levels)
    gains = users * residuals.slope(levels)
    odds = (variances * (2 * (gains / noise) ** 2 / width)[:, None]) ** (2 / spikiness)
    odds /= 1 + odds
    return Design(
        inverses(root), variances, np.sqrt(odds / odds.sum(1, keepdims=True)), width, gains
    )
