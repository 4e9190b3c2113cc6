"""Pulls that keep a non-private agent from dropping an arm that pays rarely but well.

Noise estimated from the rewards so far says nothing of a prize that has not yet been seen. One is
suspected of an arm that has always paid the same, and of every arm while the declared bound lies
far beyond all rewards. Such an arm gets about sqrt(t) of the first t rounds.
"""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined

_FAR = 4.0  # times the largest reward
_LARGEST_SHARE = 0.1  # of the rounds, for all arms together


class Coverage(NamedTuple):
    """Each arm's pulls and range of rewards. It is empty where arms have no mean of their own."""

    pulls: Floats
    lowest: Floats
    highest: Floats
    unseen: Floats  # (1,): the declared bound, until a reward comes near it; else 0

    @classmethod
    def of(cls, problem: Problem) -> "Coverage":
        arms = problem.arms if problem.link == "identity" and not problem.shared else 0
        unseen = np.array([problem.reward_bound * problem.declares("reward_bound")])
        return cls(np.zeros(arms), np.full(arms, math.inf), np.full(arms, -math.inf), unseen)


@inlined
def count_pull(coverage: Coverage, arm: int, reward: float) -> None:
    if len(coverage.pulls):
        coverage.pulls[arm] += 1
        coverage.lowest[arm] = min(coverage.lowest[arm], reward)
        coverage.highest[arm] = max(coverage.highest[arm], reward)
        if _FAR * abs(reward) > coverage.unseen[0]:
            coverage.unseen[0] = 0.0


@inlined
def promote_overdue(coverage: Coverage, t: int, scores: Floats) -> None:
    """Put first the suspected arms that are short of pulls after t rounds."""
    pulls, lowest, highest, unseen = coverage
    for arm in range(len(pulls)):
        suspected = unseen[0] > 0 or lowest[arm] == highest[arm]
        if suspected and pulls[arm] < min(math.sqrt(t), _LARGEST_SHARE * t / len(pulls)):
            scores[arm] = math.inf
