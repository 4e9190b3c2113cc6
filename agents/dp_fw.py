"""`dp-fw`: private corrective Frank-Wolfe whose weights follow a continual-release sum."""

from typing import Any, ClassVar, NamedTuple

from dpbandit.core.choice import Turn
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, row_index
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.numerics.vectors import dot
from dpbandit.optim.corrective.rounds import Statistics, vertex_values
from dpbandit.optim.corrective.steering import SteeredLearner, Steering, steer

from .common.corrective import CorrectiveAgent, Policy, rate
from .common.smoothed import SmoothedAgent

_RECURSION = {"mechanism", "clip", "step", "temperature", "context_norm", "forced_pulls", "margin"}


class _State(NamedTuple):
    policy: Policy
    statistics: Statistics
    steering: Steering


@inlined
def _score(state: _State, context: Floats, turn: Turn, scores: Floats) -> None:
    rate(state.policy, context, turn, scores)
    steps, values = state.steering.steps, state.statistics.values[0]
    for arm in range(scores.size):
        model, row = row_index(arm, len(steps)), context[row_index(arm, len(context))]
        vertex_values(state.statistics.basis, model, arm, row, values)
        scores[arm] += dot(steps[model], values)


@inlined
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    steer(state.statistics, state.steering, context, arm, reward, t)


class DPFW(CorrectiveAgent):
    """`dp-cfw`, with an estimate that takes in data every round. It has the same options.

    Any of the others below selects the paper's recursion with a smoothed argmin instead, as in
    `optim.SmoothedFrankWolfe`. That has no intercept, and takes no `memory` or `tuning`.

    Args:
        mechanism, clip, step, temperature, context_norm: See that optimizer.
        forced_pulls, margin: See `dp-hdb`. Here they are "auto" and infinite by default.
    """

    rule = Rule(_score, _update)
    grid: ClassVar[dict[str, list[Any]]] = {"p": [1, 2]}
    learner_class = SteeredLearner
    learner: SteeredLearner

    def __new__(cls, *problem: Problem, **options: Any) -> Any:
        if _RECURSION & options.keys():
            return SmoothedAgent(*problem, **options)
        return super().__new__(cls)

    def __init__(
        self,
        problem: Problem,
        *,
        mechanism: str | None = None,
        clip: float | str | None = None,
        step: float | None = None,
        temperature: float | None = None,
        context_norm: float | None = None,
        forced_pulls: int | str | None = None,
        margin: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(problem, **options)

    def on_pause(self) -> None:
        self.learner.advance()
        self.follow_learner()

    def follow_learner(self) -> None:
        learner = self.learner
        self.state = _State(self.epoch_policy(), learner.statistics, learner.steering)
        self.pause = learner.next_pause
