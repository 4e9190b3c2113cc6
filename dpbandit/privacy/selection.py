"""Private choice by Gumbel noise: the exponential mechanism."""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.release import noisy_top


def gumbel_scale(span: float, picks: int, rho: float) -> float:
    """The noise that makes `picks` choices rho-zCDP together (Cesar and Rogers 2021).

    `span` is the length of an interval that holds the change of every score when one user is
    replaced. Each choice costs (span / scale)^2 / 8.
    """
    return span * math.sqrt(picks / (8 * rho))


def gumbel_top(scores: Floats, picks: int, scale: float, rng: np.random.Generator) -> Ints:
    """The indices of the highest noisy scores along the last axis, best first.

    This is `picks` choices without replacement. Only the indices may be released.
    """
    unstated = Charge(
        name="", noise="gumbel", sensitivity=math.nan, scale=scale, rounds=range(0), uses=picks
    )
    return noisy_top(scores, unstated, rng)
