"""`dpbandit/Regression-v0`."""

import dataclasses

import numpy as np

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.ball import Ball

from .linear import LinearBandit


class RegressionBandit(LinearBandit):
    """Least squares as a bandit with one arm, on which an agent is a streaming optimizer.

    The defaults are the paper's optimisation setting. The parameter has lp norm 1, and a feature
    row is standard normal, divided by its dual norm.

    Args:
        dim: Features.
        horizon: Samples.
        p: The geometry.
        radius: The declared radius of the lp ball, at least 1.
        sparsity: How many of the parameter's first entries are equal and non-zero, or "dense".
            By default 5, or dim if less.
        noise: The standard deviation of a target's noise.
    """

    def __init__(
        self,
        *,
        dim: int = 10,
        horizon: int = 10_000,
        p: float | str = 1.5,
        radius: float = 2.0,
        sparsity: int | str | None = None,
        noise: float = 0.05,
        render_mode: None = None,
    ) -> None:
        ball = Ball.of(p, checks.number("radius", radius, least=1))
        super().__init__(
            dim=dim,
            arms=1,
            horizon=horizon,
            sparsity=sparsity,
            support="first",
            norm_order=ball.p,
            normalise=ball.q,
            noise=noise,
            render_mode=render_mode,
        )
        self.problem = dataclasses.replace(self.problem, radius=ball.radius)

    def measures(self, estimate: Floats) -> dict[str, float]:
        """Adds `subopt`: the excess risk over the zero vector's, so 1 means nothing learned.

        It is exact, since by symmetry the features' covariance is a multiple of the identity.
        """
        found = super().measures(estimate)
        if found:
            found["subopt"] = found["estimation_error"] ** 2 / float(np.sum(self.parameter**2))
        return found
