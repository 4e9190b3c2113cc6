"""`lints`: ridge regression with a posterior sample (Agrawal and Goyal 2013)."""

import math
from typing import Any, ClassVar, NamedTuple

from dpbandit import checks
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn, normal
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, reduction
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
    if len(context) > 1:  # one sample of the shared parameter serves all arms
        _sample(ridge.weights[0], ridge.factors[0], width, turn, ridge.gain)
        for arm in range(scores.size):
            lift(ridge.geometry, context, arm, ridge.point)
            scores[arm] = dot(ridge.gain, ridge.point)
    else:  # the arms are independent, so it is enough to sample each prediction
        lift(ridge.geometry, context, 0, ridge.point)
        for arm in range(scores.size):
            deviation = math.sqrt(variance(ridge.factors[arm], ridge.point, ridge.image))
            scores[arm] = dot(ridge.weights[arm], ridge.point) + width * deviation * normal(
                turn, arm
            )
    promote_overdue(ridge.coverage, turn.learned, scores)


@reduction
def _sample(weights: Floats, factor: Floats, width: float, turn: Turn, out: Floats) -> None:
    for j in range(out.size):
        out[j] = weights[j]
        step = width * normal(turn, j)
        for i in range(j + 1):
            out[i] += step * factor[j, i]


@helper
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    observe(state.ridge, context, arm, reward, t)


class LinTS(CompiledAgent):
    """Plays the best arm under a fresh sample of the parameters. It estimates the noise.

    Args:
        width: The sample's spread, relative to the posterior's.
        ridge: The penalty, relative to one derived from the declared bounds.
        intercept: Whether each arm has an intercept.
    """

    rule = Rule(_score, _update)
    grid: ClassVar[dict[str, list[Any]]] = {"width": [0.3, 0.7], "ridge": [0.03, 0.3, 3]}
    state: _State

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        width: float = 0.7,
        ridge: float = 0.3,
        intercept: bool = True,
    ) -> None:
        super().__init__(problem, seed=seed)
        width = checks.number("width", width, least=0, most=1e12)
        self.state = _State(Ridge.prior("lints", problem, ridge, intercept), width)

    def released(self) -> Floats:
        return slopes(self.state.ridge.weights, self.state.ridge.geometry)

    @property
    def intercept(self) -> Floats:
        return intercepts(self.state.ridge.weights, self.state.ridge.geometry, self.problem.rows)
