"""Noisy stochastic Frank-Wolfe (Bassily, Guzman and Nandi 2021)."""

import math
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.batch.optimizer import BatchOptimizer, spans
from dpbandit.privacy.mechanisms.generalized import noise_order


class NoisySFW(BatchOptimizer):
    """One pass: a noisy mean gradient on half the data, then steps that correct it on fresh data.

    It is meant for 1 < p < 2, where its noise is generalized Gaussian, and runs for every p.

    Args:
        steps: Frank-Wolfe steps, as a multiple of sqrt(n). Its authors take 1.
        step: The step size, as a multiple of ln(n) / (2 steps). Its authors take 1.
        options: Those of `BatchOptimizer`.
    """

    def __init__(
        self,
        dim: int,
        samples: int,
        *,
        p: float | str = 1.5,
        steps: float = 0.125,
        step: float = 0.18,
        **options: Any,
    ) -> None:
        super().__init__(dim, samples, p=p, **options)
        n, bounds = self.samples, self.bounds
        self._steps = math.ceil(checks.number("steps", steps, above=0, most=1e6) * math.sqrt(n))
        size = checks.number("step", step, above=0) * math.log(n + 1) / (2 * self._steps)
        self._size = min(size, 1.0)
        order = noise_order(self.ball.q, self.problem.dim)
        self._mean = self._mechanism(order, 1, bounds.increment)

    def _solve(self, rows: Floats, targets: Floats) -> Floats:
        size, half = self._size, (len(rows) + 1) // 2
        previous = np.zeros(self.problem.dim)
        opening = self._residuals(previous, rows[:half], targets[:half])
        gradient = self._mean.release(rows[:half], opening)
        point = size * self.ball.argmin(gradient)
        for span in spans(half, len(rows), self._steps):
            now = self._residuals(point, rows[span], targets[span])
            before = self._residuals(previous, rows[span], targets[span])
            correction = self._mean.release(rows[span], (now - (1 - size) * before) / size)
            gradient = (1 - size) * gradient + size * correction
            previous, point = point, point + size * (self.ball.argmin(gradient) - point)
        return point
