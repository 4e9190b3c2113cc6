"""`lasso`: play on an l1-penalised fit to all samples so far (Oh, Iyengar and Zeevi 2021)."""

import math
from typing import Any, ClassVar

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.problem import Problem
from dpbandit.core.samples import Samples
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.lasso import LARGEST, ScaledLasso

from .common.epochs import EpochAgent, Schedule

_FEWEST_PULLS = 3  # an arm with fewer is played first


class Lasso(EpochAgent):
    """The non-private yardstick. It estimates the noise, and uses none of the declared bounds.

    Args:
        penalty: The penalty on standardised features, in units of noise * sqrt(2 ln(2d) / n).
        optimism: A bonus for each arm, in the same units with n its own pulls. It keeps an arm
            with a poor early fit in play. With 0, play is greedy.
        forced_pulls: Pulls of every arm at the start, and again each time the rounds have doubled
            (Bastani and Bayati 2020).
        growth: The ratio of an epoch's length to the last one's.
    """

    grid: ClassVar[dict[str, list[Any]]] = {"penalty": [0.3, 0.45, 0.7], "optimism": [0.5, 1.5]}

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        penalty: float = 0.45,
        optimism: float = 1.5,
        forced_pulls: int = 0,
        growth: float = 1.1,
    ) -> None:
        penalty = checks.number("penalty", penalty, above=0, most=1e6)
        optimism = checks.number("optimism", optimism, least=0, most=1e6)
        growth = checks.number("growth", growth, least=1, most=100)
        # Arms that share a parameter differ by an indicator each, penalised like a feature.
        width = problem.dim + (problem.arms if problem.shared else 0)
        checks.require_memory("lasso", 16 * (problem.horizon + 2 * problem.models) * (width + 2))
        schedule = Schedule(1, growth, problem.horizon)
        super().__init__(problem, schedule, seed=seed, forced_pulls=forced_pulls)
        self._link = links.of(problem)
        self._bonus = optimism * math.sqrt(2 * math.log(2 * width))
        self._fits = [
            ScaledLasso(width, self._link, penalty, problem.horizon) for _ in range(problem.models)
        ]
        self._rewards = np.zeros(0)
        self._pulls, self._intercepts = np.zeros((2, problem.arms))

    @property
    def intercept(self) -> Floats:
        return np.array(self._intercepts)

    def refit(self, samples: Samples) -> None:
        self._rewards = np.concatenate([self._rewards, samples.rewards.clip(-LARGEST, LARGEST)])
        self._pulls += np.bincount(samples.arms, minlength=self.problem.arms)
        prior_variance = float(self._rewards.var()) if self._link.code == links.IDENTITY else 0.25
        refit = self._refit_shared if self.problem.shared else self._refit_arms
        self._intercepts = intercepts = refit(samples, prior_variance)
        pulls = np.maximum(self._pulls, 1)
        errors = np.array([fit.deviation for fit in self._fits]) / np.sqrt(pulls)
        # Once rewards are seen to vary, no arm's mean is sure from its few samples alone.
        bonuses = self._bonus * np.maximum(errors, math.sqrt(prior_variance) / pulls)
        self.state.offsets[:] = np.where(self._pulls < _FEWEST_PULLS, np.inf, intercepts + bonuses)

    def _refit_shared(self, samples: Samples, prior_variance: float) -> Floats:
        (fit,), dim = self._fits, self.problem.dim
        indicators = samples.arms[:, None] == np.arange(self.problem.arms)
        fit.extend(np.hstack([samples.rows, indicators]), samples.rewards)
        fit.fit(prior_variance)
        self.state.weights[0] = fit.weights[:dim]
        return fit.weights[dim:] + fit.intercept

    def _refit_arms(self, samples: Samples, prior_variance: float) -> Floats:
        for arm in np.unique(samples.arms):
            fit, played = self._fits[arm], samples.arms == arm
            fit.extend(samples.rows[played], samples.rewards[played])
            fit.fit(prior_variance)
            self.state.weights[arm] = fit.weights
        return np.array([fit.intercept for fit in self._fits])
