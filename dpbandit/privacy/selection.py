"""Private choice by Gumbel noise: the exponential mechanism."""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats, Ints


def gumbel_scale(span: float, picks: int, rho: float) -> float:
    """The noise that makes `picks` choices rho-zCDP together (Cesar and Rogers 2021).

    `span` is the length of an interval that holds the change of every score when one user is
    replaced. Each choice costs (span / scale)^2 / 8.
    """
    return span * math.sqrt(picks / (8 * rho))


def gumbel_top(scores: Floats, picks: int, scale: float, rng: np.random.Generator) -> Ints:
    """The places of the highest noisy scores along the last axis, best first.

    One draw of noise gives the same distribution as `picks` choices without replacement
    (Durfee and Rogers 2019). Only the places may be released, never the noisy scores.
    """
    losses = scale * np.log(rng.standard_exponential(scores.shape)) - scores
    best = np.argpartition(losses, picks - 1)[..., :picks]
    return np.take_along_axis(best, np.take_along_axis(losses, best, -1).argsort(), -1)
