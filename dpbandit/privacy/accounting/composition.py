"""Tight accounting for a user who pays for noisy choices and Gaussian releases in turn.

A Gumbel choice has bounded range: its privacy loss stays in some interval of known length.
When such steps are few, composing them directly (Dong, Durfee and Rogers 2020) needs far less noise
than going through zCDP. Every rounding is to the safe side.
Proof: docs/privacy/proofs/accounting.md.
"""

import functools
import math
from typing import Literal

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel
from dpbandit.privacy.accounting.budget import last_safe, zcdp_epsilon

# ("gumbel", the length of the loss's interval) or ("gaussian", mu), in the order of release.
Step = tuple[Literal["gumbel", "gaussian"], float]

# Of the loss grid, in the widest step. It is not whole, so that no step of a round relative size
# ends on the grid, where rounding error would decide how many cells it takes.
_CELLS = 63.99
_DEVIATIONS = 23  # a normal tail beyond this is under 1e-116, and counts in full towards delta
_MOST_STEPS = 256  # with more, zCDP is about as tight and far quicker


def composed_delta(steps: tuple[Step, ...], epsilon: float) -> float:
    """An upper bound on the delta at `epsilon` of the steps' adaptive composition."""
    cell = max(size for _, size in steps) / _CELLS
    reaches = [_reach(step, cell) for step in steps]
    # deltas[i]: the delta of the remaining steps at epsilon + (i - middle) cells.
    levels = epsilon + cell * np.arange(-sum(reaches), sum(reaches) + 1)
    deltas = -np.expm1(np.minimum(levels, 0))
    for (kind, size), reach in zip(steps[::-1], reaches[::-1], strict=True):
        if kind == "gumbel":
            deltas = _before_choice(deltas, cell, reach)
        else:
            deltas = _before_gaussian(deltas, cell, reach, size)
    return float(deltas[0])


def _reach(step: Step, cell: float) -> int:
    """How many cells a step's loss can lie from zero."""
    kind, size = step
    if kind == "gumbel":
        return math.ceil(size / cell) + 1  # an interval on the grid that holds the true one
    return math.ceil(size * (size / 2 + _DEVIATIONS) / cell)


@kernel
def _before_choice(deltas: Floats, cell: float, reach: int) -> Floats:
    """The worst choice has a loss of t or t - width, for the worst t from 0 to the width."""
    worst, width = np.zeros(deltas.size - 2 * reach), cell * reach
    for k in range(reach + 1):
        top_chance = math.expm1(cell * k - width) / math.expm1(-width)
        low_chance = math.exp(cell * k - width) * math.expm1(-cell * k) / math.expm1(-width)
        after_top, after_low = deltas[reach - k :], deltas[2 * reach - k :]
        for i in range(worst.size):
            delta = top_chance * after_top[i] + low_chance * after_low[i]
            worst[i] = delta if delta > worst[i] else worst[i]
    return worst


def _before_gaussian(deltas: Floats, cell: float, reach: int, mu: float) -> Floats:
    """The loss is normal with mean mu^2 / 2 and deviation mu. Each value is rounded up."""
    from scipy.special import ndtr

    beyond = ndtr(mu / 2 - cell * np.arange(-reach, reach + 1) / mu)
    worst: Floats = np.convolve(deltas, -np.diff(beyond, prepend=1.0), "valid") + beyond[-1]
    return worst


def zcdp_cost(steps: tuple[Step, ...]) -> float:
    return sum(size**2 / (8 if kind == "gumbel" else 2) for kind, size in steps)


def fits_grid(steps: tuple[Step, ...]) -> bool:
    return len(steps) <= _MOST_STEPS and all(size < 100 for kind, size in steps if kind != "gumbel")


@functools.lru_cache(maxsize=1024)
def composed_epsilon(steps: tuple[Step, ...], delta: float) -> float:
    """The least epsilon at `delta` that either this accountant or zCDP can show."""
    loose = zcdp_epsilon(zcdp_cost(steps), delta)
    if not (fits_grid(steps) and 0 < loose < math.inf):
        return loose
    return last_safe(lambda epsilon: composed_delta(steps, epsilon) <= delta, loose, 1e-15, 1e-8)
