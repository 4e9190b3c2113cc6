"""The corrective method's loop over stages. Every release at a stage's end is made here."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.problem import Problem
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.ball import Ball
from dpbandit.optim.corrective.model.exploration import exploration
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.model.fit import Fit
from dpbandit.optim.corrective.model.residuals import FIRST_SPREAD, Residuals
from dpbandit.optim.corrective.rounds import POISSON_FLOOR, UNUSED, Statistics
from dpbandit.optim.corrective.schedule import (
    DIRECTIONS,
    LEVEL,
    MOMENTS,
    MOST_COORDINATES,
    PICKS,
    SURVEY,
    Schedule,
)
from dpbandit.optim.corrective.tuning import Tuning
from dpbandit.privacy import Budget, Charge, GaussianSum, Ledger
from dpbandit.privacy.mechanisms.median import median
from dpbandit.privacy.mechanisms.moments import Moments
from dpbandit.privacy.mechanisms.survey import Survey
from dpbandit.privacy.mechanisms.votes import Votes

_MOST_WARM_UPS = 5
_NO_SURVEY = Survey(np.zeros(0), 1.0)


def _levels() -> tuple[Floats, Floats]:
    """Steps from the last level to the median reward, and their log prior. 0 is an even bet."""
    logs = np.arange(-7, 11, 0.02)
    away = np.abs(logs + 0.3)
    prior = np.logaddexp(1.6 - 2 * away, -0.3 * away)  # near the bound, or else anywhere
    prior -= np.log(2 * np.exp(prior).sum())
    return np.r_[-np.exp(logs[::-1]), 0, np.exp(logs)], np.r_[prior[::-1], 0, prior]


_LEVELS, _LOG_PRIOR = _levels()


class Play(NamedTuple):
    """How to score the arms during a stage."""

    parameters: Floats  # (models, dim)
    offsets: Floats  # (2, arms): the intercept with its bonus; the deviation of a score's noise


class Learner:
    """Feed each user to `rounds.take(learner.statistics, ...)`. Call `close` at `pause` users."""

    statistics: Statistics
    _votes: Votes  # the last epoch's

    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        seed: Seed,
        p: float | str,
        memory: float = math.inf,
        tuning: Tuning | Mapping[str, float] | None = None,
    ) -> None:
        self.problem, self.ball = problem, Ball.of(p, problem.radius)
        self.privacy, self._rng = Ledger(budget), generator(seed, "privacy")
        self._memory = checks.number("memory", memory, least=1, infinite=True)
        self._tuning = Tuning.of(tuning)
        checks.require_memory("the corrective method", 100 * problem.models * (problem.dim + 2000))
        self._schedule = Schedule(problem, budget, self._tuning, self.ball.p, self._memory)
        self._features = Features(problem)
        self._link, self.pause, self._warm_ups = links.of(problem).code, 0, 0
        self._residuals = Residuals(problem, self._tuning)
        self._locate(0.0)

    def close(self) -> None:
        """Make the current stage's releases, and begin the next stage."""
        stats, epoch, fit, rng = self.statistics, self.epoch, self.fit, self._rng
        names, rounds = [charge.name for charge in epoch.charges], len(epoch.rounds)
        level, going_on = fit.prior.level, self.pause < self.problem.horizon
        if LEVEL in names:
            grid = level + self._residuals.first / FIRST_SPREAD * _LEVELS
            level = median(stats.rewards, grid, _LOG_PRIOR, epoch.take(LEVEL), rng)
            poisson = self._link == links.POISSON
            return self._restart(math.log(max(level, 0) + POISSON_FLOOR) if poisson else level)

        verdict = "changed"  # after a survey alone, there is no fit to go on with
        if MOMENTS in names:
            charge = epoch.take(MOMENTS)
            kept = math.exp(-rounds / self._memory)
            verdict = fit.observe(stats.moments.release(charge, rng), rounds, charge.carry, kept)
            if going_on and verdict == "misjudged" and self._warm_ups < _MOST_WARM_UPS:
                return self._locate(level)
        if going_on and SURVEY in names:
            survey = stats.survey.release(epoch.take(SURVEY), rng)
            # A move throws the fit away, and a dense fit's Gram matrices show small offsets.
            tolerance = 0.1 if MOMENTS not in names else 0.6 if fit.vertices.dense else 0.3
            if self._features.observe(survey, rounds, tolerance):
                return self._begin(self._schedule.survey(self.pause), level)
            if MOMENTS not in names and self._warm_ups < _MOST_WARM_UPS:
                return self._locate(level)  # a fit to unsettled features could not check it
        if going_on and verdict == "changed":
            return self._restart(level)

        if DIRECTIONS in names:
            charge = epoch.take(DIRECTIONS)
            fit.add_directions(stats.pull.release(charge, rng), rounds, charge.scale)
        if PICKS in names:
            earlier = self._votes, epoch.carried(PICKS) * (fit.epochs > 1)
            public = fit.vertices.taken(), fit.prior.sign_log_odds()
            indices, signs = stats.votes.choose(*earlier, *public, epoch.take(PICKS), rng)
            fit.add_picks(indices, signs, self._schedule.growth)
            self._votes = stats.votes
        return self._next_epoch()

    def predictor(self) -> tuple[Floats, Floats]:
        """The present parameters and intercepts."""
        parameters, intercepts = self.fit.vertices.in_features(self._weights())
        return parameters, intercepts + np.zeros(self.problem.arms)

    def in_ball(self, parameters: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """All arms scaled into the ball by one factor, which changes no choice between them."""
        top = np.abs(parameters).max()
        longest = top * np.linalg.norm(parameters / top, self.ball.p, axis=1).max() if top else 0
        if longest < self.ball.radius:
            return parameters, intercepts
        factor, centre = self.ball.radius / longest * (1 - 1e-12), self._features.centre
        level = np.mean(intercepts + parameters @ centre)
        return factor * parameters, level + factor * (intercepts - level)

    def _weights(self) -> Floats:
        return self.fit.weights

    def _locate(self, level: float) -> None:
        """Find the rewards' level, unless the link bounds them."""
        self._warm_ups += 1
        if self._link == links.LOGISTIC:
            self._restart(0.0)
        else:
            self._begin(self._schedule.warm_up(self.pause, self._warm_ups), level)

    def _begin(self, charges: list[Charge], level: float) -> None:
        """A stage of uniform play that fits nothing."""
        self._forget(level)
        self.fit.refit()
        self._open(charges)

    def _restart(self, level: float) -> None:
        self._forget(level)
        self._next_epoch()

    def _forget(self, level: float) -> None:
        self.fit = Fit(self.problem, self._features, self._residuals, self._tuning, level)
        self._votes = Votes.empty(0, 0)
        self._schedule.restart()

    def _next_epoch(self) -> None:
        fit, schedule, features = self.fit, self._schedule, self._features
        fit.refit()
        if not fit.vertices.dense and schedule.wants_all(fit, features):
            fit.add_all(components=self.problem.dim > MOST_COORDINATES)
            if not fit.epochs:
                schedule.begin_dense()
            fit.refit()
        if self.pause == self.problem.horizon:
            self.pause += 1
        else:
            self._open(self._charges())

    def _charges(self) -> list[Charge]:
        return self._schedule.epoch(self.pause, self.fit, self._features, spare=0.0)

    def _open(self, charges: list[Charge]) -> None:
        """Book a stage, and make its mechanisms. All that shapes their input is fixed from here."""
        self.epoch = epoch = self.privacy.book(charges)
        names, fit, dim = [charge.name for charge in charges], self.fit, self.problem.dim
        (models, slots), basis = fit.weights.shape, fit.vertices.basis()
        fit.plan(len(epoch.rounds), epoch[MOMENTS].scale if MOMENTS in names else 1.0)
        moments = Moments.empty(models, slots)
        if fit.epochs:
            weights = epoch.carried(MOMENTS) * fit.continued
            moments.carry_from(self.statistics.moments, weights)
            fit.posterior.carry(weights)
        self.statistics = Statistics(
            start=epoch.rounds.start,
            link=self._link,
            basis=basis,
            weights=fit.weights,
            whitening=fit.design.whitening.astype(np.float32),
            used=slots - (basis.vertices != UNUSED)[:, ::-1].argmax(1),
            limits=fit.residuals.limits,
            lowest_bin=float(fit.residuals.edges[0]),
            rewards=np.zeros(len(epoch.rounds) * (LEVEL in names)),
            moments=moments,
            votes=Votes.empty(models * (PICKS in names), dim + basis.indicators),
            pull=GaussianSum(np.zeros((models * (DIRECTIONS in names), dim)), 1.0),
            survey=Survey.empty(dim, self._features.size * math.sqrt(dim))
            if SURVEY in names
            else _NO_SURVEY,
            point=np.zeros(dim + basis.indicators),
            values=np.zeros((2, slots)),
        )
        self.pause = epoch.rounds.stop
        self._publish()

    def _publish(self) -> None:
        fit, problem = self.fit, self.problem
        if not fit.epochs:  # every score ties, so play is uniform
            self.play = Play(np.zeros((problem.models, problem.dim)), np.zeros((2, problem.arms)))
            return
        parameters, intercepts = fit.vertices.in_features(fit.weights)
        bonuses, jitters = exploration(
            problem, fit, self._tuning, self._schedule.noise, len(self.epoch.rounds)
        )
        self.play = Play(parameters, np.empty((2, problem.arms)))
        self.play.offsets[0], self.play.offsets[1] = intercepts + bonuses, jitters
