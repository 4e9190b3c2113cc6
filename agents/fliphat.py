"""`fliphat`: noisy iterative hard thresholding (Chakraborty, Roy and Basu 2024)."""

import math
from typing import Any, ClassVar

from dpbandit import checks
from dpbandit.core.problem import Problem
from dpbandit.core.samples import Samples
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.privacy import Budget, Charge
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms.gradients import Peeling

from .common.batch_private import BatchPrivate

_SUPPORT_SHARE = 0.7  # of a proposal's budget; the rest releases the kept values
_STEP_DECAY = 0.3  # later epochs start nearer the answer, and take shorter steps


class Fliphat(BatchPrivate):
    """Each epoch takes gradient steps on its own samples, from the last epoch's weights.

    A step keeps a few privately chosen entries, noises them, and is projected on the l1 ball.

    Args:
        sparsity: The entries kept in each parameter.
        clip: The bound on each entry of a user's gradient, relative to a typical one.
        step: The first step's size, relative to the inverse of a typical curvature.
        steps: Steps in an epoch.
        first: The first epoch's length, in units of models * ln(2d) * sqrt(1 / rho + 0.1).
        growth: The ratio of an epoch's length to the last one's.
        intercept_share: The part of the budget that fits an intercept for each arm.
        search_share: The part of a step's budget that searches for its length.
    """

    grid: ClassVar[dict[str, list[Any]]] = {
        "sparsity": [3, 6, 12],
        "step": [0.2, 0.6, 1.6],
        "intercept_share": [0, 0.1],
    }

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
        sparsity: int = 6,
        clip: float = 0.5,
        step: float = 1.6,
        steps: int = 1,
        first: float = 14.0,
        growth: float = 1.25,
        intercept_share: float = 0.1,
        search_share: float = 0.1,
    ) -> None:
        super().__init__(
            problem,
            Budget.over(problem.horizon, epsilon, delta, rounds_per_user),
            seed=seed,
            p=1,
            difficulty=math.log(2 * problem.dim),
            first=first,
            growth=growth,
            intercept_share=intercept_share,
            search_share=search_share,
        )
        self._picks = min(checks.integer("sparsity", sparsity, least=1), problem.dim)
        self._clip = checks.number("clip", clip, above=0, least=1e-12, most=1e12)
        self._step = checks.number("step", step, above=0, least=1e-12, most=1e12)
        self._steps = checks.integer("steps", steps, least=1, most=1000)
        self.begin()

    def build(self) -> None:
        scales = self.scales
        clip = scales.clip(self._clip) * scales.feature
        self._peeling = Peeling(self.link, clip, self.rng, self._picks, _SUPPORT_SHARE)
        self._first_step = self._step * self.problem.models / (scales.slope * scales.feature**2)

    def steps(self, users: int) -> int:
        return self._steps

    def propose(self, epoch: Epoch, samples: Samples) -> Floats:
        weights, users = self.weights, len(samples.arms)
        step = self._first_step / users * (self.schedule.first / users) ** _STEP_DECAY
        sparse = self._peeling.release(epoch, samples, weights, self.offsets, step)
        return self.ball.project(sparse) - weights

    def charges(self, mu: float, rounds: range) -> list[Charge]:
        return self._peeling.charges(mu, rounds)
