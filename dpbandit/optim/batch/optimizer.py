"""What the private batch optimizers have in common."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core import links
from dpbandit.core.problem import LINKS, Problem
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.bounds import Bounds
from dpbandit.optim.samples import checked_samples
from dpbandit.privacy import Budget, Privacy
from dpbandit.privacy.mechanisms.batch import BatchMean


class BatchOptimizer:
    """Fits a generalized linear model over an lp ball once, and releases the result.

    The result is (epsilon, delta)-DP when one sample is replaced. Batches are consecutive rows,
    so shuffle rows that are sorted.

    Args:
        dim: Parameters.
        samples: How many samples `fit` will get. The number is public.
        p, radius, epsilon, delta, link, seed, context_bound, reward_bound, context_norm: As for
            `StreamingFrankWolfe`.
        clip: The bound enforced on each gradient: a number, or a name as for that optimizer.

    Attributes:
        estimate: Zero, and after `fit` its result.
        privacy: The guarantee, and the mechanisms that pay for it.
        gradient_evaluations: Gradients of single samples taken so far.
    """

    privacy: Privacy

    def __init__(
        self,
        dim: int,
        samples: int,
        *,
        p: float | str,
        radius: float = 1.0,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        link: str = "identity",
        seed: Seed = None,
        context_bound: float = 1.0,
        reward_bound: float = 1.0,
        context_norm: float | None = None,
        clip: float | str = "auto",
    ) -> None:
        self.samples = checks.integer("samples", samples, least=1)
        self.problem = Problem(
            dim=dim,
            arms=1,
            horizon=samples,
            link=link,
            context_bound=context_bound,
            reward_bound=reward_bound,
            radius=radius,
        )
        self.bounds = Bounds.of(self.problem, p, context_norm)
        self.ball = self.bounds.ball
        self.budget = Budget.over(self.samples, epsilon, delta)
        self.estimate = np.zeros(self.problem.dim)
        self.gradient_evaluations = 0
        self._clip = clip
        self._rng = generator(seed, "privacy")

    def fit(self, features: ArrayLike, targets: ArrayLike) -> Floats:
        """Spend the budget on these samples, and return the estimate."""
        rows, values = checked_samples(features, targets, self.problem.dim)
        if len(rows) != self.samples:
            raise InputError(f"got {len(rows)} samples; this optimizer expects {self.samples}")
        if self.gradient_evaluations:
            raise InputError("this optimizer has spent its budget; a second fit needs another")
        with np.errstate(over="ignore", invalid="ignore"):  # the mechanism drops what overflows
            self.estimate = self._solve(rows, values)
        return self.estimate.copy()

    def _solve(self, rows: Floats, targets: Floats) -> Floats:
        raise NotImplementedError

    def _mechanism(self, order: float, uses: int, worst: float) -> BatchMean:
        """The one mechanism that all data passes through, for gradients up to `worst` in lq."""
        clip = self.bounds.clip(self._clip, order, worst)
        mean = BatchMean(clip, order, uses, self.samples, self.budget, self._rng)
        self.privacy = Privacy.of(self.budget, [mean.charge("mean gradients")])
        return mean

    def _residuals(self, point: Floats, rows: Floats, targets: Floats) -> Floats:
        """Each row's gradient is its residual times the row."""
        self.gradient_evaluations += len(rows)
        return links.means(LINKS.index(self.problem.link), rows @ point) - targets

    def _gradient_size(self, mean: BatchMean, batch: int, order: float) -> float:
        """The rough norm of a noisy mean gradient, which a step size is divided by."""
        signal = self.bounds.typical(mean.clip, 2.0)
        return math.hypot(signal, mean.scale / batch * self.problem.dim ** (1 / order))


def spans(start: int, stop: int, count: int) -> list[slice]:
    """Up to `count` consecutive slices of about equal length, none of them empty."""
    count = min(count, stop - start)
    edges = [start + (stop - start) * k // max(count, 1) for k in range(count + 1)]
    return [slice(edges[k], edges[k + 1]) for k in range(count)]
