"""Greedy play on a streaming Frank-Wolfe optimizer for each arm (Han et al. 2022)."""

import math
from typing import NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, insist, predict, row_index
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.optim.bounds import Bounds
from dpbandit.optim.streaming.method import Method
from dpbandit.optim.streaming.recursion import Recursion, advance_glm
from dpbandit.privacy import Budget

_SCREENED = -1e200  # such an arm is played only if none that is nearer the best is on offer


class _State(NamedTuple):
    recursion: Recursion
    forced_rounds: int
    first_forced: int  # the arm that the forced rounds begin with
    margin: float
    frozen: Floats  # the estimates after the forced rounds
    frozen_scores: Floats


@inlined
def _score(state: _State, context: Floats, turn: Turn, scores: Floats) -> None:
    if turn.learned < state.forced_rounds:
        insist((state.first_forced + turn.acts) % scores.size, scores)
        return
    predict(state.recursion.estimates, context, scores)
    if state.margin < math.inf:
        frozen, best = state.frozen_scores, -math.inf
        predict(state.frozen, context, frozen)
        for arm in range(scores.size):
            best = max(best, frozen[arm])
        for arm in range(scores.size):
            if frozen[arm] < best - state.margin / 2:
                scores[arm] = _SCREENED * (best - frozen[arm])


@inlined
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    estimates = state.recursion.estimates
    features = context[row_index(arm, len(context))]
    advance_glm(state.recursion, row_index(arm, len(estimates)), features, reward, t)
    if t + 1 == state.forced_rounds:
        for model in range(len(estimates)):
            for j in range(features.size):
                state.frozen[model, j] = estimates[model, j]


class StreamingAgent(CompiledAgent):
    """Every arm's optimizer steps in every round, the unplayed ones with a zero gradient.

    `DPHDB` describes the options.
    """

    rule = Rule(_score, _update)

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
        p: float | str = 1.0,
        forced_pulls: int | str,
        margin: float | None,
        mechanism: str,
        clip: float | str,
        step: float,
        temperature: float,
        context_norm: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        budget = Budget.over(problem.horizon, epsilon, delta, rounds_per_user)
        pulls = _forced_pulls(forced_pulls, problem, budget)
        bounds = Bounds.of(problem, p, context_norm)
        margin = problem.radius * bounds.features if margin is None else margin
        margin = checks.number("margin", margin, least=0, infinite=True)
        method = Method(
            bounds,
            budget,
            seed,
            mechanism=mechanism,
            clip=clip,
            step=step,
            temperature=temperature,
        )
        frozen = np.zeros((problem.models, problem.dim))
        forced_rounds = min(problem.horizon, problem.arms * pulls)
        first = generator(seed, "opening").integers(problem.arms) if forced_pulls == "auto" else 0
        scores = np.zeros(problem.arms)
        self.state = _State(method.state, forced_rounds, int(first), margin, frozen, scores)
        self.noise, self.privacy = method.noise, method.privacy
        self.pause = 0

    def released(self) -> Floats:
        estimates: Floats = self.state.recursion.estimates
        return estimates

    def on_pause(self) -> None:
        self.pause = self.noise.draw()

    def measures(self) -> dict[str, float]:
        return {"gradient_evaluations": 2 * self.rounds}


def _forced_pulls(pulls: int | str, problem: Problem, budget: Budget) -> int:
    if not isinstance(pulls, str):
        return checks.integer("forced_pulls", pulls)
    if checks.choice("forced_pulls", pulls, ("paper", "auto")) == "paper":
        logs = math.log(problem.dim * problem.horizon) * math.log(problem.horizon)
        return math.ceil(logs / min(budget.pure, 1) ** 2)
    if problem.shared:
        return 0
    enough = math.sqrt(problem.dim) * max(13 / budget.mu, 20)  # for privacy noise, or for sampling
    return int(min(enough, problem.horizon / (10 * problem.arms)))
