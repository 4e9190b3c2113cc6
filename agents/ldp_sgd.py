"""`ldp-sgd`: greedy play on locally private gradient steps (Han, Liang, Wang and Zhang 2021)."""

import dataclasses
import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import LINKS, Problem
from dpbandit.core.rule import Rule, row_index
from dpbandit.core.samples import Samples, keep
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.numerics.vectors import dot
from dpbandit.optim.ball import Ball, ball_project
from dpbandit.privacy import Budget, Ledger, Privacy
from dpbandit.privacy.mechanisms.local import Draws, Randomiser, randomise

from .common.opening import LocalOpening
from .common.ridge import intercepts, lift, slopes
from .common.scales import Scales

_CONSTANT = 0.3  # the feature that carries an intercept, relative to a typical row's norm


class _State(NamedTuple):
    weights: Floats  # (models, size): the features' weights, then the constants'
    draws: Draws
    geometry: Geometry
    ball: Ball
    link: int
    level: float  # the weights predict (reward - level) / unit
    unit: float
    opening: Samples
    constant: float
    step: float  # round t's step is step / (t + delay)
    delay: float
    point: Floats  # scratch: the played arm's features and constant
    report: Floats  # scratch


@inlined
def _prediction(state: _State, arm: int) -> float:
    """An arm's linear prediction, if `point` holds its features."""
    return dot(state.weights[row_index(arm, len(state.weights))], state.point)


@inlined
def _load(state: _State, context: Floats, arm: int) -> None:
    lift(state.geometry, context, arm, state.point)
    state.point[context.shape[1] + row_index(arm, len(context))] = state.constant


@inlined
def _score(state: _State, context: Floats, turn: Turn, scores: Floats) -> None:
    for arm in range(scores.size):
        if arm < len(context):
            _load(state, context, arm)
        scores[arm] = _prediction(state, arm)


@inlined
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    if t < len(state.opening.arms):
        keep(state.opening, context, arm, reward, t)
        return
    t -= len(state.opening.arms)

    # The user's side.
    _load(state, context, arm)
    residual = links.mean(state.link, _prediction(state, arm)) - (reward - state.level) / state.unit
    randomise(
        state.draws, row_index(arm, len(state.weights)), state.point, residual, t, state.report
    )

    # The server's side, which sees the report alone.
    step = state.step / (t + state.delay)
    for model in range(len(state.weights)):
        weights, report = state.weights[model], state.report[model]
        for j in range(weights.size):
            weights[j] -= step * report[j]
        ball_project(state.ball, weights[: context.shape[1]])


class LDPSGD(CompiledAgent):
    """Each user reports a randomised gradient of all arms' parameters, stacked.

    The server takes a step and projects on the l2 ball. A report is pure epsilon-DP, so `delta`
    is not used up.

    Args:
        clip: The bound on the gradient's l2 norm, relative to a typical one.
        step: The steps' size, relative to the inverse of a typical curvature.
    """

    rule = Rule(_score, _update)
    grid: ClassVar[dict[str, list[Any]]] = {"clip": [0.05, 0.15, 0.5], "step": [0.4, 1.2, 4]}
    state: _State

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
        clip: float = 0.15,
        step: float = 1.2,
    ) -> None:
        super().__init__(problem, seed=seed)
        budget = Budget.over(problem.horizon, epsilon, delta, rounds_per_user)
        geometry = Geometry.of(problem)
        self._scales = scales = Scales.of(problem, geometry)
        self._rng = generator(seed, "privacy")
        self._opening = opening = LocalOpening(problem, geometry, budget)
        opening.book(Ledger(budget))
        clip = checks.number("clip", clip, above=0, least=1e-12, most=1e12)
        step = checks.number("step", step, above=0, most=1e12)
        models, size = problem.models, problem.dim + problem.rows
        typical = scales.feature * math.sqrt(problem.dim)
        self._randomiser = Randomiser(
            models,
            size,
            problem.horizon,
            clip=clip * scales.residual * typical,
            epsilon=budget.pure,
            rng=self._rng,
        )
        users = range(len(opening.rounds), problem.horizon)
        charge = dataclasses.replace(self._randomiser.charge("gradient"), rounds=users)
        self.privacy = Privacy.of(budget, [*opening.charges, charge], "local")
        draws = self._randomiser.draws
        # The rounds that it takes for the reports' mean to stand out from their noise.
        delay = models * size * (1 + models * size * (draws.deviation / draws.clip) ** 2)
        self.state = _State(
            np.zeros((models, size)),
            draws,
            geometry,
            Ball.of(2, scales.radius),
            LINKS.index(problem.link),
            0.0,
            1.0,
            Samples.empty(opening.rounds, problem.dim),
            _CONSTANT * typical,
            step * models / (min(clip, 1) * scales.slope * scales.feature**2),
            1.6 * delay,
            np.zeros(size),
            np.zeros((models, size)),
        )
        self.pause = users.start

    def on_pause(self) -> None:
        opening = len(self._opening.rounds)
        if 0 < opening == self.rounds:
            self._rescale()
        self.pause = opening + self._randomiser.draw()

    def _rescale(self) -> None:
        """Bring the rewards to the size that the clip and the steps were set for."""
        self.state.geometry.standardise(self.state.opening.rows)
        geometry, found = self._opening.release(self.state.opening, self._rng)
        unit = found.residual / self._scales.residual
        self.state = self.state._replace(
            geometry=geometry,
            ball=Ball.of(2, min(max(found.radius / unit, 1e-30), 1e30)),
            level=found.centre - self._scales.centre,
            unit=unit,
        )

    def released(self) -> Floats:
        return self.state.unit * slopes(self.state.weights, self.state.geometry)

    @property
    def intercept(self) -> Floats:
        state = self.state
        found = intercepts(state.weights, state.geometry, self.problem.rows, state.constant)
        return state.level + state.unit * found
