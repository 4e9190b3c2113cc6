"""Bounds on a generalized linear model's gradients, from public facts alone.

They set clips and step sizes. Data that breaks them costs accuracy, never privacy.
"""

from typing import NamedTuple

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.problem import Problem
from dpbandit.optim.ball import Ball
from dpbandit.privacy.mechanisms.generalized import norm_ratio

CLIPS = ("auto", "tight", "wide", "worst-case")


class Bounds(NamedTuple):
    """Bounds over the ball, with gradients measured in its dual norm, lq."""

    problem: Problem
    ball: Ball
    features: float  # on a feature row's lq norm

    @classmethod
    def of(cls, problem: Problem, p: float | str, context_norm: float | None) -> "Bounds":
        ball = Ball.of(p, problem.radius)
        if context_norm is None:
            return cls(problem, ball, problem.context_bound * problem.dim ** (1 / ball.q))
        stated = checks.number("context_norm", context_norm, above=0, least=1e-30, most=1e30)
        return cls(problem, ball, stated)

    def feature_norm(self, order: float) -> float:
        """A bound on a feature row's norm of another order."""
        dim = self.problem.dim
        by_entries: float = self.problem.context_bound * dim ** (1 / order)
        return min(by_entries, self.features * norm_ratio(order, self.ball.q, dim))

    def clip(self, clip: float | str, order: float, worst: float) -> float:
        """What the option `clip` means in a mechanism's norm, for vectors up to `worst` in lq."""
        if not isinstance(clip, str) or clip == "inf":
            return checks.number("clip", clip, above=0, infinite=True)
        link = links.of(self.problem)
        if checks.choice("clip", clip, CLIPS) == "worst-case":
            return worst * norm_ratio(order, self.ball.q, self.problem.dim)
        tight = clip == "tight" or (clip == "auto" and link.code == links.IDENTITY)
        return (link.tight_clip if tight else 1.0) * self._wide_clip(order)

    def typical(self, clip: float, order: float) -> float:
        """A guess at a clipped gradient's norm, which step sizes are tuned against."""
        return min(clip, 0.05 * self._wide_clip(order))

    def _wide_clip(self, order: float) -> float:
        """The gradient of a residual as large as the reward bound."""
        return self.problem.reward_bound * self.feature_norm(order)

    @property
    def residual(self) -> float:
        """A bound on |mean - reward|. Under a link whose means are positive, so are rewards."""
        link, reward = links.of(self.problem), self.problem.reward_bound
        mean = links.mean(link.code, self._prediction)
        return mean + reward if link.lowest < 0 else max(mean, reward)

    @property
    def lipschitz(self) -> float:
        """L, the largest gradient."""
        return self.residual * self.features

    @property
    def smoothness(self) -> float:
        """beta, the most that a gradient changes over a unit of lp distance."""
        link = links.of(self.problem)
        return links.slope(link.code, min(link.steepest, self._prediction)) * self.features**2

    @property
    def increment(self) -> float:
        """G = L + beta D, the largest increment of a recursive gradient."""
        return self.lipschitz + self.smoothness * 2 * self.ball.radius

    @property
    def _prediction(self) -> float:
        return min(self.ball.radius * self.features, links.of(self.problem).largest_prediction)
