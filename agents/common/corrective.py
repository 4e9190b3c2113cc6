"""Nearly greedy play on private corrective Frank-Wolfe."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn, normal
from dpbandit.core.problem import Problem
from dpbandit.core.seeding import Seed
from dpbandit.core.sparse import Packed, predict_packed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.optim.corrective.learner import Learner
from dpbandit.optim.corrective.tuning import Tuning
from dpbandit.privacy import Budget


class Policy(NamedTuple):
    parameters: Packed
    offsets: Floats  # as in `Play`


@inlined
def rate(policy: Policy, context: Floats, turn: Turn, scores: Floats) -> None:
    predict_packed(policy.parameters, context, scores)
    for arm in range(scores.size):
        scores[arm] += policy.offsets[0, arm] + policy.offsets[1, arm] * normal(turn, arm)


class CorrectiveAgent(CompiledAgent):
    """`DPCFW` describes the options. A subclass sets its state in `follow_learner`."""

    learner_class: ClassVar[type[Learner]] = Learner

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
        p: float | str = 1.0,
        memory: float = math.inf,
        tuning: Tuning | Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        budget = Budget.over(problem.horizon, epsilon, delta, rounds_per_user)
        self.learner = self.learner_class(problem, budget, seed, p, memory, tuning)
        self.privacy = self.learner.privacy
        self.follow_learner()

    def released(self) -> Floats:
        return self.learner.in_ball(*self.learner.predictor())[0]

    @property
    def intercept(self) -> Floats:
        """The intercepts that go with `estimate`, one for each arm."""
        return self.learner.in_ball(*self.learner.predictor())[1].copy()

    def scores(self, context: Any) -> Floats:
        """Each arm's predicted mean reward, which a radius that is too small does not shrink."""
        rows = checks.finite("context", self.problem.context(context)).reshape(self._rows_shape)
        parameters, intercepts = self.learner.predictor()
        return self.means(np.vecdot(parameters, rows) + intercepts)

    def measures(self) -> dict[str, float]:
        return {"gradient_evaluations": self.rounds}

    def on_pause(self) -> None:
        self.learner.close()
        self.follow_learner()

    def follow_learner(self) -> None:
        raise NotImplementedError

    def epoch_policy(self) -> Policy:
        parameters, offsets = self.learner.play
        return Policy(Packed.of(parameters), offsets)
