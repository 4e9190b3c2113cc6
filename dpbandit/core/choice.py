"""From scores to an arm: the arms on offer, ties, and the random numbers of one choice.

As in Gymnasium, a mask has a 1 for each arm that may be played.
"""

import math
import statistics
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Bools, Floats
from dpbandit.numerics.jit import helper, in_place

_LOWEST = -sys.float_info.max
_STRIDE = 2**40  # between a turn's counters; more than any number of acts
_QUANTILES = np.array([statistics.NormalDist().inv_cdf((i + 0.5) / 2048) for i in range(2048)])


class Turn(NamedTuple):
    """One choice of an arm. No field depends on any user's data."""

    acts: int  # choices before this one
    learned: int  # rounds learned so far
    key: int  # of the agent's random numbers


@helper
def uniform(turn: Turn, i: int) -> float:
    """A turn's i-th number in [0, 1), by SplitMix64 (Steele, Lea and Flood 2014).

    It is for exploration, not for privacy. Ties use i = -1.
    """
    bits = np.uint64(turn.key + turn.acts + (i + 1) * _STRIDE) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@helper
def normal(turn: Turn, i: int) -> float:
    """The standard normal quantile of `uniform(turn, i)`, on a fine grid."""
    return float(_QUANTILES[int(uniform(turn, i) * len(_QUANTILES))])


@helper
def best_arm(scores: Floats, turn: Turn) -> int:
    """An arm with the top score, ties at random. NaN, from overflow, never wins."""
    best, top, tied = 0, -math.inf, 0
    for arm in range(scores.size):
        if scores[arm] > top:
            best, top, tied = arm, scores[arm], 1
        elif scores[arm] == top:
            tied += 1
    if tied > 1:
        skip = int(uniform(turn, -1) * tied)
        for arm in range(scores.size):
            if scores[arm] == top:
                if skip == 0:
                    return arm
                skip -= 1
    return best


@helper
def withhold(scores: Floats, mask: Bools) -> None:
    """Put every arm on offer above every other, even one whose score is -inf or NaN."""
    for arm in range(scores.size):
        if not mask[arm]:
            scores[arm] = -math.inf
        elif not scores[arm] > _LOWEST:
            scores[arm] = _LOWEST


def best_on_offer(scores: Floats, mask: ArrayLike, acts: int, learned: int, key: int) -> int:
    """`best_arm` under one mask, which NumPy would take longer to check than a round takes."""
    given = checks.floats("mask", mask)
    arm = _best_on_offer(scores, given, acts, learned, key) if given.shape == scores.shape else -1
    if arm < 0:
        checked_masks(mask, scores.shape)  # says what is wrong
    return arm


@in_place
def _best_on_offer(scores: Floats, mask: Any, acts: int, learned: int, key: int) -> int:
    """Or -1, unless the mask holds only zeros and ones, with at least one 1."""
    ones = zeros = 0
    for arm in range(mask.size):
        ones += mask[arm] == 1
        zeros += mask[arm] == 0
    if ones == 0 or ones + zeros < mask.size:
        return -1
    withhold(scores, mask)
    return best_arm(scores, Turn(acts, learned, key))


def checked_masks(masks: ArrayLike, shape: tuple[int, ...]) -> Bools:
    """One mask, or one for each of several rounds, as a new array of flags."""
    given = checks.floats("mask", masks)
    if given.shape != shape:
        raise InputError(
            f"the mask has shape {given.shape}; it must be {shape}, with a 1 for each arm on offer "
            "and a 0 for each other"
        )
    allowed: Bools = given == 1
    offered = np.count_nonzero(allowed)
    if offered != np.count_nonzero(given):
        odd = checks.shown(given[~allowed & (given != 0)][0])
        raise InputError(f"the mask holds {odd}; it must be 1 for an arm on offer, and else 0")
    if not (offered if given.ndim == 1 else (given @ np.ones(shape[-1])).all()):
        raise InputError("the mask allows no arm; every round must offer at least one")
    return allowed


def require_on_offer(index: int, mask: Bools, first: int = 0) -> None:
    """Refuse the arm at an index if the mask does. Arms are numbered from `first`."""
    if not mask[index]:
        offered = (first + np.flatnonzero(mask)).tolist()
        raise InputError(f"arm {first + index} is not on offer; the mask allows arms {offered}")
