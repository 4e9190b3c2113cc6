"""Mixtures of normals as priors on weights, with proportions that are learned from a group."""

import functools
import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import in_place

SCALES = np.r_[0.02, 2.0 ** np.arange(-3, 5)]  # the components' deviations, in a weight's unit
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


def learned(evidence: Floats, candidates: tuple[Floats, Floats]) -> Floats:
    """The posterior mean of a group's mixture. `evidence` is (weights, components)."""
    mixtures, logs = candidates
    logs = logs + np.log(evidence @ mixtures.T).sum(0)
    chances = np.exp(logs - logs.max())
    mixture: Floats = chances @ mixtures / chances.sum()
    return mixture


@in_place
def weigh(likelihood: Floats, priors: Floats, parts: Floats) -> None:
    """Each weight's evidence, posterior mean and variance under each component, into `parts`.

    Args:
        likelihood: (2, models, slots): each weight's precision and shift.
        priors: (4, models, slots): the mean and variance that all its components share; its unit;
            and its guess, which is added to every mean but the spike's.
    """
    for model in range(parts.shape[1]):
        for slot in range(parts.shape[2]):
            precision, shift, top = likelihood[0, model, slot], likelihood[1, model, slot], -np.inf
            evidence = parts[0, model, slot]
            for c in range(len(SCALES)):
                deviation = priors[2, model, slot] * SCALES[c]
                mean = priors[0, model, slot] + (priors[3, model, slot] if c else 0.0)
                variance = priors[1, model, slot] + deviation * deviation
                after, pull = variance / (1 + precision * variance), shift - precision * mean
                parts[1, model, slot, c], parts[2, model, slot, c] = mean + after * pull, after
                evidence[c] = (pull * pull * after + (pull + shift) * mean) / 2
                top = max(top, evidence[c])
            for c in range(len(SCALES)):
                ratio = 1 - precision * parts[2, model, slot, c]
                evidence[c] = math.exp(evidence[c] - top) * math.sqrt(max(ratio, 1e-16)) + 1e-200
