"""`linucb`: ridge regression with an upper confidence bound (Li et al. 2010)."""

import math
from typing import Any, ClassVar, NamedTuple

from dpbandit import checks
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, row_index
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.numerics.vectors import dot

from .common.coverage import promote_overdue
from .common.ridge import Ridge, intercepts, lift, noise_scale, observe, slopes, variance


class _State(NamedTuple):
    ridge: Ridge
    width: float


@helper
def _score(state: _State, context: Floats, turn: Turn, scores: Floats) -> None:
    ridge = state.ridge
    width = state.width * noise_scale(ridge)
    for arm in range(scores.size):
        if arm < len(context):
            lift(ridge.geometry, context, arm, ridge.point)
        model = row_index(arm, len(ridge.weights))
        deviation = math.sqrt(variance(ridge.factors[model], ridge.point, ridge.image))
        scores[arm] = dot(ridge.weights[model], ridge.point) + width * deviation
    promote_overdue(ridge.coverage, turn.learned, scores)


@helper
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    observe(state.ridge, context, arm, reward, t)


class LinUCB(CompiledAgent):
    """Plays the arm whose prediction has the highest upper bound. It estimates the noise.

    Args:
        width: The bound's distance above the prediction, in posterior standard deviations.
        ridge: The penalty, relative to one derived from the declared bounds.
        intercept: Whether each arm has an intercept.
    """

    rule = Rule(_score, _update)
    grid: ClassVar[dict[str, list[Any]]] = {"width": [0.7, 1.5], "ridge": [0.03, 0.3, 3]}
    state: _State

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        width: float = 1.5,
        ridge: float = 0.3,
        intercept: bool = True,
    ) -> None:
        super().__init__(problem, seed=seed)
        width = checks.number("width", width, least=0, most=1e12)
        self.state = _State(Ridge.prior("linucb", problem, ridge, intercept), width)

    def released(self) -> Floats:
        return slopes(self.state.ridge.weights, self.state.ridge.geometry)

    @property
    def intercept(self) -> Floats:
        return intercepts(self.state.ridge.weights, self.state.ridge.geometry, self.problem.rows)
