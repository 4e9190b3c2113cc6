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
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.model.fit import Fit
from dpbandit.optim.corrective.model.residuals import Residuals
from dpbandit.optim.corrective.rounds import POISSON_FLOOR, Statistics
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


def _levels() -> tuple[Floats, Floats]:
    """A grid for the median reward, about the last guess at it, and its log prior. 0 is an even bet."""
    logs = np.arange(-7, 11, 0.01)
    away = np.abs(logs + 0.3)
    prior = np.logaddexp(1.6 - 2 * away, -0.3 * away)  # near the bound, or else anywhere
    prior -= np.log(2 * np.exp(prior).sum())
    return np.r_[-np.exp(logs[::-1]), 0, np.exp(logs)], np.r_[prior[::-1], 0, prior]


_LEVELS, _LOG_PRIOR = _levels()


class Play(NamedTuple):
    """How to score the arms during a stage."""

    parameters: Floats  # (models, dim)
    offsets: Floats  # (arms,): intercepts and bonuses
    jitters: Floats  # (arms,): the deviation of the noise to add to each score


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
        if LEVEL in names:
            grid = fit.level + self._residuals.first / 0.4 * _LEVELS
            level = median(stats.rewards, grid, _LOG_PRIOR, epoch.take(LEVEL), rng)
            poisson = self._link == links.POISSON
            return self._restart(math.log(max(level, 0) + POISSON_FLOOR) if poisson else level)

        holds = True
        if MOMENTS in names:
            released = stats.moments.release(charge := epoch.take(MOMENTS), rng)
            kept = min(1 - self._tuning.forgetting, math.exp(-rounds / self._memory))
            holds = fit.observe(released, rounds, charge.carry, kept)
            missed = self._link == links.IDENTITY and fit.misjudged(released, rounds)
            if missed and self._warm_ups < _MOST_WARM_UPS and not self._ending():
                return self._locate(fit.level)
        if SURVEY in names:
            survey = stats.survey.release(epoch.take(SURVEY), rng)
            tolerance = 0.6 if fit.vertices.dense else 0.3  # the Gram matrices show small offsets
            if not self._ending() and self._features.observe(survey, rounds, tolerance):
                return self._begin(self._schedule.survey(self.pause), fit.level)
        if MOMENTS not in names or not (holds or self._ending()):
            return self._restart(fit.level)

        if DIRECTIONS in names:
            charge = epoch.take(DIRECTIONS)
            fit.add_directions(stats.pull.release(charge, rng), rounds, charge.scale)
        if PICKS in names:
            weight, taken = epoch.carried(PICKS) * (fit.epochs > 1), fit.vertices.taken()
            log_odds = fit.vertices.sign_log_odds()
            picks = stats.votes.choose(self._votes, weight, taken, log_odds, epoch.take(PICKS), rng)
            fit.add_picks(*picks, self._schedule.growth)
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

    def _ending(self) -> bool:
        return self.pause >= self.problem.horizon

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
            fit.vertices.add_all(components=self.problem.dim > MOST_COORDINATES)
            if not fit.epochs:
                schedule.begin_dense()
            fit.refit()
        if self._ending():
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
        noise = epoch[MOMENTS].scale if MOMENTS in names else 1.0
        whitening, moments = fit.design(len(epoch.rounds), noise), Moments.empty(models, slots)
        if fit.epochs:
            weights = epoch.carried(MOMENTS) * fit.continued
            moments.carry_from(self.statistics.moments, weights)
            fit.vertices.posterior.carry(weights)
        self.statistics = Statistics(
            start=epoch.rounds.start,
            link=self._link,
            basis=basis,
            weights=fit.weights,
            whitening=whitening,
            limits=fit.residuals.limits,
            lowest_bin=float(fit.residuals.edges[0]),
            rewards=np.zeros(len(epoch.rounds) * (LEVEL in names)),
            moments=moments,
            votes=Votes.empty(models * (PICKS in names), dim + basis.indicators),
            pull=GaussianSum(np.zeros((models * (DIRECTIONS in names), dim)), 1.0),
            survey=Survey.empty(dim * (SURVEY in names), self._features.size * math.sqrt(dim)),
            surveying=SURVEY in names,
            point=np.zeros(dim + basis.indicators),
            values=np.zeros((2, slots)),
        )
        self.pause = epoch.rounds.stop
        self._publish()

    def _publish(self) -> None:
        fit, each = self.fit, np.zeros(self.problem.arms)
        parameters, intercepts = fit.vertices.in_features(fit.weights)
        bonuses, jitters = fit.exploration(self._schedule.noise)
        if not fit.epochs:  # so that ties are exact
            parameters, intercepts = 0 * parameters, fit.level + each
        self.play = Play(parameters, each + intercepts + bonuses, each + jitters)
