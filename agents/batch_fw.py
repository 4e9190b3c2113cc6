"""`batch-fw`: private Frank-Wolfe on each epoch's samples (Talwar, Thakurta and Zhang 2015)."""

import math
from typing import Any, ClassVar

from dpbandit import checks
from dpbandit.optim.ball import Ball
from dpbandit.privacy import Budget, Charge
from dpbandit.privacy.gradients import NoisyGradient, NoisyVertex
from dpbandit.problem import Problem
from dpbandit.samples import Samples
from dpbandit.seeding import Seed

from .batch_private import BatchPrivate

_MOST_STEPS = 40  # in an epoch
_HEAD_START = 6  # steps counted as taken, so that no early noisy vertex gets all the weight


class BatchFW(BatchPrivate):
    """Each epoch takes Frank-Wolfe steps of size 2 / (k + 2) on its own samples.

    The iterate and the count k carry over from the last epoch, which costs no privacy.

    Args:
        p: The ball's exponent. With 1 a step chooses a noisy vertex; else it noises the gradient.
        clip: The bound on a user's gradient, relative to a typical one: on each entry if p = 1
            (default 0.45), else on its l2 norm (default 0.2).
        steps: An epoch of n units takes steps * n^(2/3) steps (default 0.6 if p = 1, else 0.25).
        first: The first epoch's length, in units of models * ln(2d) * sqrt(1 / rho + 0.1).
            For p > 1, sqrt(d) stands in place of ln(2d).
        growth: The ratio of an epoch's length to the last one's.
        intercept_share: The part of the budget that fits an intercept for each arm.
    """

    grid: ClassVar[dict[str, list[Any]]] = {
        "clip": [0.2, 0.45, 1],
        "steps": [0.25, 0.6, 1.2],
        "intercept_share": [0, 0.1],
    }

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        p: float | str = 1.0,
        clip: float | None = None,
        steps: float | None = None,
        first: float = 12.0,
        growth: float = 2.0,
        intercept_share: float = 0.1,
    ) -> None:
        ball, dim = Ball.of(p, problem.radius), problem.dim
        super().__init__(
            problem,
            Budget.over(problem.horizon, epsilon, delta),
            seed=seed,
            difficulty=math.log(2 * dim) if ball.p == 1 else math.sqrt(dim),
            first=first,
            growth=growth,
            intercept_share=intercept_share,
            gaussian=ball.p > 1,
        )
        if clip is None:
            clip = 0.45 if ball.p == 1 else 0.2
        if steps is None:
            steps = 0.6 if ball.p == 1 else 0.25
        self._ball = ball
        self._steps = checks.number("steps", steps, above=0, most=1e6)
        self._taken = _HEAD_START
        clip = checks.number("clip", clip, above=0, least=1e-12, most=1e12)
        clip *= self.scales.residual * self.scales.feature
        self._oracle = (
            NoisyVertex(self.link, clip, self.rng)
            if ball.p == 1
            else NoisyGradient(self.link, clip * math.sqrt(dim), self.rng)
        )
        self.account()

    def descend(self, samples: Samples) -> None:
        weights, offsets, ball = self.state.weights, self.state.offsets, self._ball
        steps = self._steps_for(len(samples.arms))
        for _ in range(steps):
            answer = self._oracle(samples, weights, offsets, self.rho / steps)
            vertices = ball.radius * answer if ball.p == 1 else ball.argmin(answer)
            weights += 2 / (self._taken + 2) * (vertices - weights)
            self._taken += 1

    def charges(self, epoch: range) -> list[Charge]:
        steps = self._steps_for(len(epoch))
        return self._oracle.charges(self.rho / steps, epoch, steps)

    def _steps_for(self, users: int) -> int:
        return min(math.ceil(self._steps * (users / self.unit) ** (2 / 3)), _MOST_STEPS)
