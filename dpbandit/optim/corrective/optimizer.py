"""The corrective method as an optimizer, without a bandit."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dpbandit.core.problem import Problem
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import bind, kernel
from dpbandit.optim.corrective.learner import Learner
from dpbandit.optim.corrective.rounds import Statistics, take
from dpbandit.optim.online import OnlineOptimizer
from dpbandit.privacy import Budget


class CorrectiveFrankWolfe(OnlineOptimizer):
    """Private corrective Frank-Wolfe for a generalized linear model with an intercept.

    The estimate stays in the lp ball and changes at the end of each epoch. All estimates together
    are (epsilon, delta)-DP when one sample is replaced.

    Args:
        dim: Features.
        horizon: The most samples that it will take.
        p, radius: The ball, with 1 <= p <= inf.
        epsilon, delta: The budget. By default delta is min(1e-5, 0.1 / horizon).
        link: "identity" (least squares), "logistic" or "poisson".
        seed: For tests and studies. A seed that is known, or used twice, voids the guarantee.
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
        self._learner = Learner(problem, Budget.over(problem.horizon, epsilon, delta), seed, p)
        self.privacy = self._learner.privacy
        self._state, self.pause = self._learner.statistics, self._learner.pause

    @property
    def estimate(self) -> Floats:
        """A copy of the released estimate."""
        return np.array(self._learner.in_ball(*self._learner.predictor())[0][0])

    @property
    def intercept(self) -> float:
        return float(self._learner.in_ball(*self._learner.predictor())[1][0])

    def update(self, features: ArrayLike, target: float) -> None:
        """Take one sample. A refusal changes nothing."""
        samples: tuple[Any, Any] = [features], [target]
        self.update_many(*samples)

    def on_pause(self) -> None:
        self._learner.close()
        self._state, self.pause = self._learner.statistics, self._learner.pause

    def _bind(self) -> Callable[..., None]:
        return bind(_take_rows, self._state, np.empty((1, 1)), np.empty(1), 0)


@kernel
def _take_rows(statistics: Statistics, rows: Floats, targets: Floats, done: int) -> None:
    for i in range(len(rows)):
        take(statistics, rows[i : i + 1], 0, targets[i], done + i)
