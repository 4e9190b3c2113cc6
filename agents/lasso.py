"""`lasso`: play on an l1-penalised fit to all samples so far (Oh, Iyengar and Zeevi 2021)."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.choice import Turn
from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, insist
from dpbandit.core.samples import Samples, keep
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.optim.lasso import LARGEST, ScaledLasso

from .common.coverage import Coverage, count_pull, promote_overdue
from .common.epochs import EpochAgent, Schedule, score_greedily

_FEWEST_PULLS = 3  # an arm with fewer is played first
_FEW_FEATURES = 20  # of so few, a large share is likely to matter
_REFITS_A_WINDOW = 20


class _State(NamedTuple):
    weights: Floats
    offsets: Floats
    samples: Samples
    pulls: Floats  # (arms,): kept up between refits, so that no bonus wins a whole epoch
    noises: Floats  # (arms,): the bonus of one pull, by the residuals
    spread: Floats  # (1,): the same by all rewards
    coverage: Coverage
    forced_pulls: int


@helper
def _score(state: _State, context: Floats, turn: Turn, scores: Floats) -> None:
    if state.forced_pulls:
        cycle = turn.acts // (state.forced_pulls * scores.size) + 1
        if cycle & (cycle - 1) == 0:  # cycles 1, 2, 4, 8, ... go round the arms
            insist(turn.acts % scores.size, scores)
            return
    score_greedily(state, context, turn, scores)
    for arm in range(scores.size):
        pulls = state.pulls[arm]
        if pulls < _FEWEST_PULLS:
            scores[arm] = math.inf
        else:  # once rewards are seen to vary, no arm's mean is sure from its few samples alone
            scores[arm] += max(state.noises[arm] / math.sqrt(pulls), state.spread[0] / pulls)
    promote_overdue(state.coverage, turn.learned, scores)


@helper
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    keep(state.samples, context, arm, reward, t)
    state.pulls[arm] += 1
    count_pull(state.coverage, arm, reward)


class Lasso(EpochAgent):
    """The non-private yardstick. It estimates the noise.

    Args:
        penalty: The penalty on standardised features, in units of noise * sqrt(2 ln(2d) / n).
            By default 0.45, or 0.3 with up to 20 features.
        optimism: A bonus for each arm, in the same units with n its own pulls. It keeps an arm
            with a poor early fit in play. With 0, play is greedy.
        forced_pulls: Pulls of every arm at the start, and again each time the rounds have doubled
            (Bastani and Bayati 2020).
        growth: The ratio of an epoch's length to the last one's.
        window: Fit to this many of the latest rounds, and not to all, so as to follow a change.
    """

    rule = Rule(_score, _update)
    grid: ClassVar[dict[str, list[Any]]] = {"penalty": [0.3, 0.45, 0.7], "optimism": [0.5, 1.5]}

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        penalty: float | None = None,
        optimism: float = 1.5,
        forced_pulls: int = 0,
        growth: float = 1.1,
        window: float | str = math.inf,
    ) -> None:
        if penalty is None:
            penalty = 0.45 if problem.dim > _FEW_FEATURES else 0.3
        penalty = checks.number("penalty", penalty, above=0, most=1e6)
        optimism = checks.number("optimism", optimism, least=0, most=1e6)
        forced_pulls = checks.integer("forced_pulls", forced_pulls, most=problem.horizon)
        growth = checks.number("growth", growth, least=1, most=100)
        window = checks.number("window", window, least=_FEWEST_PULLS * problem.arms, infinite=True)
        # Arms that share a parameter differ by an indicator each, penalised like a feature.
        width = problem.dim + (problem.arms if problem.shared else 0)
        self._window = int(min(window, problem.horizon))
        checks.require_memory("lasso", 16 * (self._window + 2 * problem.models) * (width + 2))
        schedule = Schedule(1, growth, problem.horizon, cap=window / _REFITS_A_WINDOW)
        super().__init__(problem, schedule, Geometry.of(problem), seed=seed)
        weights, offsets, samples = self.state
        pulls, noises = np.zeros((2, problem.arms))
        self.state = _State(
            weights,
            offsets,
            samples,
            pulls,
            noises,
            np.zeros(1),
            Coverage.of(problem),
            forced_pulls,
        )
        self._link = links.of(problem)
        self._bonus = optimism * math.sqrt(2 * math.log(2 * width))
        self._fits = [
            ScaledLasso(width, self._link, penalty, problem.horizon) for _ in range(problem.models)
        ]
        self._arms, self._rewards = np.zeros(0, np.int64), np.zeros(0)  # of the window's rounds

    def refit(self, samples: Samples) -> None:
        problem = self.problem
        arms = np.concatenate([self._arms, samples.arms])
        rewards = np.concatenate([self._rewards, samples.rewards.clip(-LARGEST, LARGEST)])
        self._arms, self._rewards = arms[-self._window :], rewards[-self._window :]
        expired = np.bincount(arms[: -self._window] % problem.models, minlength=problem.models)
        prior_variance = float(self._rewards.var()) if self._link.code == links.IDENTITY else 0.25
        rows, models = samples.rows, samples.arms % problem.models
        if problem.shared:
            rows = np.hstack([rows, samples.arms[:, None] == np.arange(problem.arms)])
        for model in np.flatnonzero(expired + np.bincount(models, minlength=problem.models)):
            fit, played = self._fits[model], models == model
            fit.extend(rows[played], samples.rewards[played])
            fit.forget(expired[model])
            fit.fit(prior_variance)
            self.weights[model] = fit.weights[: problem.dim]
        self.offsets[:] = [fit.intercept for fit in self._fits]
        if problem.shared:
            self.offsets += self._fits[0].weights[problem.dim :]
        self.state.pulls[:] = np.bincount(self._arms, minlength=problem.arms)
        self.state.noises[:] = [self._bonus * fit.deviation for fit in self._fits]
        self.state.spread[0] = self._bonus * math.sqrt(prior_variance)
