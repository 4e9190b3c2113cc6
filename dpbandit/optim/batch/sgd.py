"""Noisy stochastic gradient descent (Bassily, Feldman, Talwar and Thakurta 2019)."""

import math
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.batch.optimizer import BatchOptimizer, spans


class NoisySGD(BatchOptimizer):
    """Projected steps on clipped mean gradients with Gaussian noise, and a weighted average.

    It is meant for p >= 2, and runs for every p. Each pass visits the same batches in turn, so
    privacy does not rest on random sampling.

    Args:
        passes: Passes over the samples.
        batches: Steps in a pass. More take less time for as many steps, and add more noise.
        step: The step size, as a multiple of the textbook's.
        options: Those of `BatchOptimizer`.
    """

    def __init__(
        self,
        dim: int,
        samples: int,
        *,
        p: float | str = 2.0,
        passes: int = 50,
        batches: int = 1,
        step: float = 2.0,
        **options: Any,
    ) -> None:
        super().__init__(dim, samples, p=p, **options)
        self._passes = checks.integer("passes", passes, least=1)
        self._batches = checks.integer("batches", batches, least=1)
        self._step = checks.number("step", step, above=0, most=1e6)
        self._mean = self._mechanism(2.0, self._passes, self.bounds.lipschitz)

    def _solve(self, rows: Floats, targets: Floats) -> Floats:
        ball, dim = self.ball, self.problem.dim
        batches = spans(0, len(rows), self._batches) * self._passes
        reach = ball.radius * dim ** max(0.0, 1 / 2 - 1 / ball.p)  # the ball's l2 radius
        size = self._gradient_size(self._mean, batches[0].stop, 2.0)
        rate = self._step * reach / (size * math.sqrt(len(batches)))
        point = average = np.zeros(dim)
        for k, span in enumerate(batches):
            residuals = self._residuals(point, rows[span], targets[span])
            point = ball.project(point - rate * self._mean.release(rows[span], residuals))
            average = average + (point - average) * 3 / (k + 3)
        return average
