"""The prior on each slot's weight: a mixture of normals, whose proportions are learned."""

import functools
import math

import numpy as np

from dpbandit.numerics.arrays import Floats

SCALES = np.r_[0.02, 2.0 ** np.arange(-3, 5)]  # of the components, in a slot's unit
SPIKE = np.eye(len(SCALES))[0]
SLAB = np.r_[0, 0, 0, 0, 0.92, 0.04, 0.02, 0.015, 0.005]  # of a pick's weight, about its guess
_DENSITIES = (1.0, 0.3, 0.1, 0.03, 0.005)
_DENSE_ODDS = 5.0


@functools.lru_cache(maxsize=64)
def hypotheses(count: int, median: float, octaves: float) -> tuple[Floats, Floats]:
    """Mixtures that a group of `count` weights may share, and their log prior.

    Each has a density and a size. The root mean square is lognormal, about `median`.
    """
    steps = np.arange(len(SCALES))
    slabs = np.exp(-1.2 * (steps - steps[1:, None]) ** 2) * (1 - SPIKE)
    slabs /= slabs.sum(1, keepdims=True)
    densities = [density for density in _DENSITIES if density * count >= 1]
    mixtures = np.concatenate([(1 - density) * SPIKE + density * slabs for density in densities])
    sizes = np.log2(mixtures @ SCALES**2) / 2
    logs = -(((sizes - math.log2(max(median, 1e-3))) / octaves) ** 2) / 2
    logs[: len(slabs)] += math.log(_DENSE_ODDS)
    return mixtures, logs


def learned_mixture(evidence: Floats, candidates: tuple[Floats, Floats]) -> Floats:
    """The posterior mean of a group's mixture. `evidence` is (weights, components)."""
    mixtures, logs = candidates
    logs = logs + np.log(evidence @ mixtures.T).sum(0)
    chances = np.exp(logs - logs.max())
    mixture: Floats = chances @ mixtures / chances.sum()
    return mixture


def components(
    precision: Floats, shift: Floats, means: Floats, variances: Floats
) -> tuple[Floats, Floats, Floats]:
    """Under each component, given a normal likelihood: the evidence, the mean and the variance."""
    precision, shift = precision[..., None], shift[..., None]
    ratio = 1 / (1 + precision * variances)
    after, pull = variances * ratio, shift - precision * means
    logs = pull * pull * after + (pull + shift) * means + np.log(ratio)
    evidence = np.exp((logs - logs.max(-1, keepdims=True)) / 2) + 1e-200
    return evidence, means + after * pull, after


def common_level(
    precision: Floats, shift: Floats, gap: float, level: float, deviation: float
) -> tuple[Floats, Floats]:
    """For each arm, the mean and variance of the common intercept, judged by the other arms.

    Intercepts differ from it by about `gap`, and its own prior is normal about `level`.
    """
    ratio = 1 / (1 + precision * gap**2)
    precision, shift = precision * ratio, shift * ratio
    variance = 1 / (precision.sum() - precision + deviation**-2)
    return (shift.sum() - shift + level * deviation**-2) * variance, variance
