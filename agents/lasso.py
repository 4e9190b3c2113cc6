"""`lasso`: play on an l1-penalised fit to all samples so far (Oh, Iyengar and Zeevi 2021)."""

import math
from typing import Any, ClassVar

import numpy as np

from dpbandit import checks, links
from dpbandit.optim.lasso import LARGEST, ScaledLasso
from dpbandit.problem import LINKS, Problem
from dpbandit.seeding import Seed

from .epochs import EpochAgent, Samples, Schedule

_FEWEST_SAMPLES = 3  # an arm with fewer is played first


class Lasso(EpochAgent):
    """The non-private yardstick. It estimates the noise, and uses none of the declared bounds.

    Args:
        penalty: The penalty on standardised features, in units of noise * sqrt(2 ln(2d) / n).
        optimism: A bonus for each arm with a parameter of its own, in the same units. It keeps
            an arm with a poor early fit in play. With 0, play is greedy.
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
        self._link = LINKS.index(problem.link)
        self._bonus = optimism * math.sqrt(2 * math.log(2 * width))
        self._fits = [
            ScaledLasso(width, self._link, penalty, problem.horizon) for _ in range(problem.models)
        ]
        self._rewards = np.zeros(0)

    def refit(self, samples: Samples) -> None:
        self._rewards = np.concatenate([self._rewards, samples.rewards.clip(-LARGEST, LARGEST)])
        doubt = float(self._rewards.var()) if self._link == links.IDENTITY else 0.25
        if self.problem.shared:
            self._refit_shared(samples, doubt)
        else:
            self._refit_arms(samples, doubt)

    def _refit_shared(self, samples: Samples, doubt: float) -> None:
        (fit,) = self._fits
        indicators = samples.arms[:, None] == np.arange(self.problem.arms)
        fit.extend(np.hstack([samples.rows, indicators]), samples.rewards)
        fit.fit(doubt)
        self.state.weights[0], self.state.offsets[:] = np.split(fit.weights, [self.problem.dim])

    def _refit_arms(self, samples: Samples, doubt: float) -> None:
        for arm, fit in enumerate(self._fits):
            played = samples.arms == arm
            if played.any():
                fit.extend(samples.rows[played], samples.rewards[played])
                fit.fit(doubt)
                self.state.weights[arm] = fit.weights
            # Once rewards are seen to vary, no arm's mean is sure from its few samples alone.
            error = max(fit.error, math.sqrt(doubt) / max(fit.count, 1))
            known = fit.count >= _FEWEST_SAMPLES
            self.state.offsets[arm] = fit.intercept + self._bonus * error if known else math.inf
