"""Localized noisy mirror descent (Asi, Feldman, Koren and Talwar 2021)."""

import math
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.ball import Ball
from dpbandit.optim.batch.optimizer import BatchOptimizer, spans


class NoisyMirrorDescent(BatchOptimizer):
    """Phases on halving shares of the data, each in a smaller ball around the last one's average.

    It needs 1 <= p <= 2. The mirror map is ||w - centre||_p^2 / (2 (p - 1)), with p raised to
    1 + 1 / ln(dim) if it is less. The noise is Gaussian.

    Args:
        passes: Passes over a phase's samples.
        batches: Steps in a pass.
        step: The step size, as a multiple of the textbook's.
        shrink: Each phase's radius and step size over the last one's.
        options: Those of `BatchOptimizer`.
    """

    def __init__(
        self,
        dim: int,
        samples: int,
        *,
        p: float | str = 1.0,
        passes: int = 100,
        batches: int = 1,
        step: float = 4.0,
        shrink: float = 1 / 64,
        **options: Any,
    ) -> None:
        super().__init__(dim, samples, p=checks.number("p", p, least=1, most=2), **options)
        self._passes = checks.integer("passes", passes, least=1)
        self._batches = checks.integer("batches", batches, least=1)
        self._step = checks.number("step", step, above=0, most=1e6)
        self._shrink = checks.number("shrink", shrink, above=0, most=1)
        self._unit = Ball.of(max(self.ball.p, 1 + 1 / max(1, math.log(self.problem.dim))))
        self._mean = self._mechanism(2.0, self._passes, self.bounds.lipschitz)

    def _solve(self, rows: Floats, targets: Floats) -> Floats:
        centre, radius, start = np.zeros(self.problem.dim), self.ball.radius, 0
        # Phases whose ball is a thousandth of the first could not move the result.
        while start < len(rows) and radius > self.ball.radius / 1000:
            stop = (start + len(rows) + 1) // 2
            batches = spans(start, stop, self._batches) * self._passes
            centre = self.ball.project(self._phase(centre, radius, rows, targets, batches))
            radius, start = radius * self._shrink, stop
        return centre

    def _phase(
        self, centre: Floats, radius: float, rows: Floats, targets: Floats, batches: list[slice]
    ) -> Floats:
        """A weighted average of iterates. `dual` is the mirror map's gradient, rescaled."""
        unit = self._unit
        dual_ball = Ball.of(unit.q)
        size = self._gradient_size(self._mean, batches[0].stop - batches[0].start, unit.q)
        rate = self._step * math.sqrt((unit.p - 1) / len(batches)) / size
        point, dual, average = centre, np.zeros_like(centre), centre
        for k, span in enumerate(batches):
            residuals = self._residuals(point, rows[span], targets[span])
            dual = dual_ball.shrink(dual - rate * self._mean.release(rows[span], residuals))
            direction = unit.argmin(-dual)
            point = centre + radius * (dual @ direction) * direction
            average = average + (point - average) * 3 / (k + 3)
        return average
