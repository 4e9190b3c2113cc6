"""Opening rounds that find the rewards' level and spread, where the declared bounds do not."""

import math

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.privacy import Budget, Ledger
from dpbandit.privacy.mechanisms import summary

from .geometry import Geometry

_MISMATCH = 4.0  # the most that the reward bound and the bound on a prediction may differ by
_USERS = 120.0  # over mu: enough for the choices to be sure


class Opening:
    """The first users, who meet random arms and spend their whole budget on a `Summary`.

    Their rounds must enter no other release.

    Attributes:
        rounds: Those users. There are none where the problem tells the rewards' size.
    """

    def __init__(self, problem: Problem, geometry: Geometry, budget: Budget) -> None:
        self._guess = problem.reward_bound / _MISMATCH
        signal = geometry.radius * geometry.bound
        told = problem.declares("reward_bound") and (
            1 / _MISMATCH < problem.reward_bound / signal < _MISMATCH
        )
        # A longer episode can afford to look for rarer rewards.
        users = max(_USERS, math.sqrt(1.5 * problem.horizon)) * max(1 / budget.mu, 2)
        needed = problem.link == "identity" and not told and users < problem.horizon / 2
        self.rounds = range(math.ceil(users) if needed else 0)

    def book(self, ledger: Ledger) -> None:
        if self.rounds:
            self._epoch = ledger.book(summary.charges(self.rounds))

    def release(self, rewards: Floats, rng: np.random.Generator) -> summary.Summary:
        return summary.summarise(self._epoch, rewards, self._guess, rng)
