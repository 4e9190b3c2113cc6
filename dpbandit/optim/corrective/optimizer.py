"""The corrective method as an optimizer, without a bandit."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dpbandit.arrays import Floats
from dpbandit.jit import bind, kernel
from dpbandit.optim.corrective.learner import Learner
from dpbandit.optim.corrective.rounds import Intake, take
from dpbandit.optim.samples import checked_samples, require_room
from dpbandit.privacy import Budget
from dpbandit.problem import Problem
from dpbandit.seeding import Seed


class CorrectiveFrankWolfe:
    """Private corrective Frank-Wolfe for a generalized linear model with an intercept.

    The estimate stays in the lp ball and changes at the end of each epoch. All estimates together
    are (epsilon, delta)-DP when one sample is replaced.

    Args:
        dim: Features.
        horizon: The most samples that it will take.
        p, radius: The ball, with 1 <= p <= inf.
        epsilon, delta: The budget. By default delta is min(1e-5, 0.1 / horizon).
        link: "identity" (least squares), "logistic" or "poisson".
        seed: For tests and studies. A known seed voids the guarantee.
        context_bound, reward_bound: The rough size of the largest feature and target.

    Attributes:
        privacy: The guarantee, and the mechanisms that pay for it.
        rounds: Samples taken so far.
    """

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        p: float | str = 1.0,
        radius: float = 1.0,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        link: str = "identity",
        seed: Seed = None,
        context_bound: float = 1.0,
        reward_bound: float = 1.0,
    ) -> None:
        self.problem = problem = Problem(
            dim=dim,
            arms=1,
            horizon=horizon,
            link=link,
            context_bound=context_bound,
            reward_bound=reward_bound,
            radius=radius,
        )
        self._learner = Learner(problem, Budget.over(problem.horizon, epsilon, delta), p, seed)
        self.privacy = self._learner.privacy
        self.rounds = 0

    @property
    def estimate(self) -> Floats:
        """A copy of the released estimate."""
        return np.array(self._learner.release.estimates[0])

    @property
    def intercept(self) -> float:
        return float(self._learner.release.intercepts[0])

    def update(self, features: ArrayLike, target: float) -> None:
        """Take one sample. A refusal changes nothing."""
        samples: tuple[Any, Any] = [features], [target]
        self.update_many(*samples)

    def update_many(self, features: ArrayLike, targets: ArrayLike) -> None:
        """`update` on each row and its target in turn, in a compiled loop."""
        rows, values = checked_samples(features, targets, self.problem.dim)
        require_room(self.rounds + len(rows), self.problem.horizon)
        learner = self._learner
        while len(rows):
            n = min(len(rows), learner.pause - self.rounds)
            self._compiled(learner.intake, rows[:n], values[:n])
            self.rounds += n
            rows, values = rows[n:], values[n:]
            if self.rounds == learner.pause:
                learner.close()

    @functools.cached_property
    def _compiled(self) -> Callable[..., None]:
        return bind(_take_rows, self._learner.intake, np.empty((1, 1)), np.empty(1))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_compiled"}


@kernel
def _take_rows(intake: Intake, rows: Floats, targets: Floats) -> None:
    for i in range(len(rows)):
        take(intake, 0, rows[i], targets[i])
