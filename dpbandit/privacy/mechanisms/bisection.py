"""A locally private `Summary`, by probabilistic bisection (Horstein 1963).

The server asks each user once whether their value lies above the median of its current belief. The
user answers by randomised response, which is pure epsilon-DP whatever the question.
"""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.summary import LARGEST, LEVELS, OCTAVES, Summary
from dpbandit.privacy.release import release

_USERS = 240  # if every answer were true
_TRUST = 0.4  # in an answer, beyond its randomisation: near the median, true answers differ too


def users(epsilon: float) -> int:
    """How many it takes."""
    return math.ceil(_USERS / math.tanh(epsilon / 2) ** 2)


def charge_for(epsilon: float, rounds: range) -> Charge:
    return Charge(
        name="level and spread", noise="local", sensitivity=1.0, scale=1 / epsilon, rounds=rounds
    )


def respond(truth: bool, charge: Charge, rng: np.random.Generator) -> bool:
    """The user's side: the truth, with odds of e^epsilon to 1."""

    def randomise(truths: Floats) -> Floats:
        lies = rng.random(truths.shape) >= (1 + _lean(charge)) / 2
        return np.where(lies, 1 - truths, truths)

    return bool(release(charge, np.array([float(truth)]), randomise)[0])


def _lean(charge: Charge) -> float:
    """The chance of a true answer, less that of a false one."""
    return math.tanh(charge.sensitivity / charge.scale / 2) if charge.scale else 1.0


def summarise(charge: Charge, values: Floats, guess: float, rng: np.random.Generator) -> Summary:
    """A level and a spread, each from its own users, and then both again. It looks for no reach."""
    level, spread = 0.0, guess
    groups = np.array_split(values.clip(-LARGEST, LARGEST), 4)
    for first, second in (groups[:2], groups[2:]):
        level = _median(charge, first, level + spread * np.sinh(LEVELS), -np.abs(LEVELS) / 2, rng)
        distances = np.abs(second - level) / 0.6745  # the median of a standard normal's size
        spread = _median(charge, distances, guess * 2**OCTAVES, -np.abs(OCTAVES) / 2, rng)
    return Summary(level, spread, 0.0)


def _median(
    charge: Charge, values: Floats, grid: Floats, log_prior: Floats, rng: np.random.Generator
) -> float:
    belief, lean = np.exp(log_prior), _TRUST * _lean(charge)
    for value in values:
        middle = np.abs(np.cumsum(belief) - belief.sum() / 2).argmin()  # the most even cut
        sign = 1 if respond(bool(value > grid[middle]), charge, rng) else -1
        belief[middle + 1 :] *= 1 + sign * lean
        belief[: middle + 1] *= 1 - sign * lean
        belief /= belief.max()
    return float(grid[np.searchsorted(np.cumsum(belief), belief.sum() / 2)])
