"""Opening rounds that find the size of rewards and features, where the problem does not tell it."""

import math

import numpy as np

from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import Problem
from dpbandit.core.samples import Samples
from dpbandit.numerics.arrays import Floats
from dpbandit.privacy import Budget, Charge, Ledger
from dpbandit.privacy.mechanisms import bisection, summary
from dpbandit.privacy.mechanisms.summary import Summary

from .scales import Scales

_MISMATCH = 4.0  # the most that the reward bound and the bound on a prediction may differ by
_LARGEST_PLAIN = 8.0  # no bound on centred features of deviation 1 is larger
_USERS = 50.0  # of a group, over mu: enough to be sure of a level and a spread
_REACH_USERS = 120.0  # the same with a reach


class Opening:
    """The first users, who meet random arms. Their rounds must enter no other release.

    One group spends its whole budget on a summary of the features, and the next on one of the
    rewards. A group is empty where the problem tells what it would find.

    Attributes:
        rounds: Both groups.
        charges: What they pay, once `book` has been called.
    """

    def __init__(
        self, problem: Problem, geometry: Geometry, budget: Budget, *, wanted: bool = True
    ) -> None:
        self._problem, self._geometry, self._budget = problem, geometry, budget
        features = geometry.bound > _LARGEST_PLAIN and problem.feature_mean is None
        ratio = problem.reward_bound / (geometry.radius * geometry.bound)
        told = problem.declares("reward_bound") and 1 / _MISMATCH < ratio < _MISMATCH
        rewards = problem.link == "identity" and (features or not told)
        self._reach = not told
        sizes = [self._users(reach=False) * features, self._users(reach=self._reach) * rewards]
        first, second = sizes if wanted and sum(sizes) < problem.horizon / 2 else (0, 0)
        self._features, self._rewards = range(first), range(first, first + second)
        self.rounds = range(first + second)
        self.charges: list[Charge] = []

    def book(self, ledger: Ledger) -> None:
        groups = (self._features, False), (self._rewards, self._reach)
        self._epochs = {
            group: ledger.book(summary.charges(group, reach=reach))
            for group, reach in groups
            if group
        }
        self.charges = [charge for epoch in self._epochs.values() for charge in epoch.charges]

    def release(self, samples: Samples, rng: np.random.Generator) -> tuple[Geometry, Scales]:
        """What to go on with. The samples' features are standard by the geometry so far."""
        problem, geometry, rewards = self._problem, self._geometry, None
        if self._features:  # each user gives one feature, in turn
            users = np.array(self._features)
            values = samples.rows[users, users % problem.dim]
            level, spread, _ = self._summary(self._features, values, geometry.typical / 8, rng)
            geometry = geometry.moved(level, spread / geometry.typical, problem)
        if self._rewards:
            guess = problem.reward_bound / _MISMATCH
            rewards = self._summary(self._rewards, samples.rewards[self._rewards], guess, rng)
        return geometry, Scales.of(problem, geometry, rewards)

    def _users(self, *, reach: bool) -> int:
        # A longer episode can afford to look for rarer rewards.
        users = max(_REACH_USERS, math.sqrt(1.5 * self._problem.horizon)) if reach else _USERS
        return math.ceil(users * max(1 / self._budget.mu, 2))

    def _summary(
        self, group: range, values: Floats, guess: float, rng: np.random.Generator
    ) -> Summary:
        return summary.summarise(self._epochs[group], values, guess, rng)


class LocalOpening(Opening):
    """The same under local privacy: each user answers one question by randomised response."""

    def book(self, ledger: Ledger) -> None:
        self.charges = [bisection.charge_for(self._budget.pure, self.rounds)] if self.rounds else []

    def _users(self, *, reach: bool) -> int:
        return bisection.users(self._budget.pure)

    def _summary(
        self, group: range, values: Floats, guess: float, rng: np.random.Generator
    ) -> Summary:
        return bisection.summarise(self.charges[0], values, guess, rng)
