"""`batch-fw`: private Frank-Wolfe on each epoch's samples (Talwar, Thakurta and Zhang 2015)."""

import math
from typing import Any, ClassVar

from dpbandit import checks
from dpbandit.core.problem import Problem
from dpbandit.core.samples import Samples
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.privacy import Budget, Charge
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms.gradients import NoisyGradient, NoisyVertex

from .common.batch_private import BatchPrivate

_MOST_STEPS = 40  # in an epoch
_HEAD_START = 6  # steps counted as taken, so that no early noisy vertex gets all the weight


class BatchFW(BatchPrivate):
    """Each epoch takes Frank-Wolfe steps of size 2 / (k + 2) on its own samples.

    The iterate and the count k carry over from the last epoch, which costs no privacy.

    Args:
        p: The ball's exponent. With 1 a step chooses a noisy vertex; else it noises the gradient.
        clip: The bound on a user's gradient, relative to a typical one: on each entry if p = 1
            (default 0.55), else on its l2 norm (default 0.17).
        steps: An epoch of n units takes steps * n^(2/3) steps (default 0.55 if p = 1, else 0.17).
        first: The first epoch's length, in units of models * ln(2d) * sqrt(1 / rho + 0.1).
            For p > 1, sqrt(d) / 2 stands in place of ln(2d).
        growth: The ratio of an epoch's length to the last one's.
        intercept_share: The part of the budget that fits an intercept for each arm.
        search_share: The part of a step's budget that searches for its length.
    """

    grid: ClassVar[dict[str, list[Any]]] = {
        "clip": [0.17, 0.55],
        "steps": [0.17, 0.55, 1.2],
        "intercept_share": [0, 0.1],
        "search_share": [0, 0.1],
    }

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
        p: float | str = 1.0,
        clip: float | None = None,
        steps: float | None = None,
        first: float = 13.0,
        growth: float = 1.6,
        intercept_share: float = 0.1,
        search_share: float = 0.1,
    ) -> None:
        p, dim = checks.number("p", p, least=1, infinite=True), problem.dim
        super().__init__(
            problem,
            Budget.over(problem.horizon, epsilon, delta, rounds_per_user),
            seed=seed,
            p=p,
            difficulty=math.log(2 * dim) if p == 1 else math.sqrt(dim) / 2,
            first=first,
            growth=growth,
            intercept_share=intercept_share,
            search_share=search_share,
        )
        if clip is None:
            clip = 0.55 if p == 1 else 0.17
        if steps is None:
            steps = 0.55 if p == 1 else 0.17
        self._steps = checks.number("steps", steps, above=0, most=1e6)
        self._taken = _HEAD_START
        self._clip = checks.number("clip", clip, above=0, least=1e-12, most=1e12)
        self.begin()

    def build(self) -> None:
        clip = self.scales.clip(self._clip) * self.scales.feature
        self._oracle = (
            NoisyVertex(self.link, clip, self.rng)
            if self.ball.p == 1
            else NoisyGradient(self.link, clip * math.sqrt(self.problem.dim), self.rng)
        )

    def steps(self, users: int) -> int:
        return min(math.ceil(self._steps * math.pow(users / self.unit, 2 / 3)), _MOST_STEPS)

    def propose(self, epoch: Epoch, samples: Samples) -> Floats:
        weights, ball = self.weights, self.ball
        answer = self._oracle.release(epoch, samples, weights, self.offsets)
        vertices = ball.radius * answer if ball.p == 1 else ball.argmin(answer)
        size = 2 / (self._taken + 2)
        self._taken += 1
        return size * (vertices - weights)

    def charges(self, mu: float, rounds: range) -> list[Charge]:
        return self._oracle.charges(mu, rounds)
