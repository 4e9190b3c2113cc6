"""The corrective method's loop over stages: release, update the posterior, add vertices."""

import math
from typing import NamedTuple

import numpy as np

from dpbandit import checks, links
from dpbandit.arrays import Floats, Ints
from dpbandit.optim.ball import Ball
from dpbandit.optim.corrective import grids
from dpbandit.optim.corrective.centre import Centring
from dpbandit.optim.corrective.curvature import denoised, traffic
from dpbandit.optim.corrective.posterior import CERTAIN, Posterior
from dpbandit.optim.corrective.residuals import Residuals
from dpbandit.optim.corrective.rounds import Intake
from dpbandit.optim.corrective.schedule import FIT, LOCATE, SURVEY, Stage, plan, search_for
from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.optim.corrective.vertices import Vertices
from dpbandit.privacy import Budget, GaussianSum, Privacy
from dpbandit.privacy.median import Median
from dpbandit.privacy.moments import SENSITIVITY, Moments
from dpbandit.privacy.votes import Votes
from dpbandit.problem import LINKS, Problem
from dpbandit.seeding import Seed, generator

_MOST_VERTICES = 128
_SIGN_ONLY = 1e-100  # a clip that every residual exceeds
_CENTRE_CHECKS = (8, 16)  # stages whose many users may show a shift that the first ones missed
_STALE_SHIFT = 0.4  # of the features' mean square: votes taken this far off centre are no guide


class Release(NamedTuple):
    """The model that the releases so far give, one row an arm."""

    estimates: Floats  # in the ball
    intercepts: Floats
    doubts: Floats  # about the standard deviation of a prediction's error


class Learner:
    """Feed each user to `take(learner.intake, ...)`, and call `close` after `pause` users."""

    def __init__(self, problem: Problem, budget: Budget, p: float | str, seed: Seed) -> None:
        models, dim = problem.models, problem.dim
        self.problem, self._ball = problem, Ball.of(p, problem.radius)
        self._search = search_for(dim, self._ball.p)
        self._stages = plan(problem, budget, self._search)
        dense, picking = self._search == "directions", self._search == "coordinates"
        slots = dim if self._search == "none" else min(len(self._stages), _MOST_VERTICES)
        floats = 16 * slots**2 + dim * (12 + dense * 2 * slots)
        checks.require_memory("dp-cfw", 8 * models * floats)

        charges = tuple(charge for stage in self._stages for charge in stage.charges())
        self.privacy = Privacy(budget.epsilon, budget.delta, "joint", charges)
        self._rng = generator(seed, "privacy")
        self._closed = 0
        self._residuals = Residuals(LINKS.index(problem.link), models)
        self._traffic = np.full(models, 1 / models)  # each arm's share of the users
        self._centring = Centring(dim)
        self._vertices = Vertices(models, dim, dense=dense)
        self.release = Release(np.zeros((models, dim)), np.zeros(models), np.zeros(models))
        self.intake = Intake(
            task=FIT,
            link=self._residuals.link,
            centring=True,
            sharpness=1.0 if problem.link == "logistic" else TUNING.vote_sharpness,
            spread=1.0,
            clips=np.ones(models),
            centre=np.zeros(dim),
            coordinates=self._vertices.coordinates,
            directions=self._vertices.directions,
            weights=np.zeros((models, 1)),
            rewards=Median.empty(problem.reward_bound * grids.SIZES),
            sizes=Median.empty(problem.context_bound * grids.SIZES),
            votes=Votes.empty(models * picking, dim),
            moments=Moments.empty(models, 1),
            pull=GaussianSum.empty(models * dense, dim),
            drift=GaussianSum.empty(1, dim + 1),
            scratch=np.zeros(dim + 2),
        )
        self._open()

    def close(self) -> None:
        """Make the current stage's release, and begin the next stage."""
        stage = self._stages[self._closed]
        self._closed += 1
        if stage.task == LOCATE:
            self._locate(stage)
        else:
            self._close_epoch(stage)
        self._open()

    def _open(self) -> None:
        if self._closed == len(self._stages):
            self.pause = self.problem.horizon + 1
            return
        stage, (models, width) = self._stages[self._closed], self.intake.weights.shape
        self.pause = stage.rounds.stop
        clips = self._residuals.choose_clip(len(stage.rounds) / models, stage.mu)
        if stage.task == SURVEY and self.intake.link == links.IDENTITY:
            clips = np.full(models, _SIGN_ONLY)  # the rewards' spread is not known yet
        grid = grids.LOCATIONS if stage.task == LOCATE else grids.SIZES
        self.intake = self.intake._replace(
            task=stage.task,
            centring=self.intake.centring or self._closed in _CENTRE_CHECKS,
            clips=clips,
            coordinates=self._vertices.coordinates,
            directions=self._vertices.directions,
            rewards=Median.empty(self.problem.reward_bound * grid),
            moments=Moments.empty(models, width),
            scratch=np.zeros(self.problem.dim + 1 + width),
        )

    def _locate(self, stage: Stage) -> None:
        value = self.intake.rewards.choose(stage.median_noise, grids.LOCATION_PRIOR, self._rng)
        poisson = self.intake.link == links.POISSON
        self.intake.weights[:, 0] = math.log(max(value, 0) + 0.3) if poisson else value

    def _survey(self, stage: Stage) -> None:
        """Learn the scales, which the priors are relative to."""
        intake, residuals = self.intake, self._residuals
        choice = stage.median_noise, grids.SIZE_PRIOR, self._rng
        self.intake = intake._replace(spread=intake.sizes.choose(*choice))
        if stage.medians == 2:
            residuals.begin(intake.rewards.choose(*choice))
        intercepts = intake.weights[:, 0]
        self._posterior = Posterior(
            intercepts, TUNING.intercept_doubt * residuals.noise(intercepts)
        )
        self._first_epoch = self._closed - 1

    def _add_every_coordinate(self) -> None:
        arms, dim = np.arange(self.problem.models), self.problem.dim
        doubt = TUNING.dense_doubt * self._residuals.noise(self._posterior.mean[:, 0]) / dim**0.5
        self._posterior.widen(dim)
        for j in range(dim):
            self._add(arms, np.full(len(arms), j), 0 * doubt, doubt, CERTAIN)

    def _close_epoch(self, stage: Stage) -> None:
        survey = stage.task == SURVEY
        if survey:
            self._survey(stage)
        # The Gaussian releases share the stage's mu^2.
        centre_share = (
            TUNING.first_centre_share if survey else TUNING.centre_share
        ) * self.intake.centring
        pull_share = (
            TUNING.direction_share * (1 - centre_share) * (self._vertices.dense and not survey)
        )
        fit_share = 1 - centre_share - pull_share

        self._fit(len(stage.rounds), stage.mu * math.sqrt(fit_share))
        usable = True
        if centre_share:
            usable = self._recentre(stage, stage.mu * math.sqrt(centre_share))
        if stage.picks:
            self._pick_coordinates(stage, usable)
        if pull_share:
            self._pick_directions(stage.mu * math.sqrt(pull_share), usable)
        if survey and self._search == "none":
            self._add_every_coordinate()
        if survey and self._vertices.dense:
            self._posterior.widen(1)  # kernels know dense vertices by a slot for one
        self._publish()

    def _fit(self, users: int, mu: float) -> None:
        posterior, played, noise = self._posterior, self.intake.weights, SENSITIVITY / mu
        gradient, gram, slack = self.intake.moments.release(mu, self._rng)
        counts = traffic(gram, posterior.active, users * self._traffic, noise)
        self._traffic = counts / users
        self._residuals.observe(slack, counts, noise / math.sqrt(2))
        gram = denoised(gram, posterior.active, counts, noise)
        # Features entered at unit length. The intercept's share tells how long they were.
        length = np.sqrt(np.trace(gram, axis1=1, axis2=2) / gram[:, 0, 0])
        slope = TUNING.slope_margin * length * self._residuals.slope(played[:, 0])
        error = self._residuals.mean_square()[:, None, None] * gram
        error += (noise**2 + 1e-6) * np.eye(gram.shape[1])
        posterior.observe(gradient, slope[:, None, None] * gram, error, played)

    def _recentre(self, stage: Stage, mu: float) -> bool:
        """Move the centre, and say whether it was near enough for this epoch's votes to count."""
        intake = self.intake
        drift = intake.drift.release(mu, self._rng)[0]
        if stage.task == SURVEY:
            drift[-1] = 0  # sizes were measured against no known spread
        noise = intake.drift.scale(mu)
        move = self._centring.observe(drift, len(stage.rounds), noise, intake.spread)
        shifts = self._vertices.along(move.shift) / intake.spread
        self._posterior.recentre(shifts, move.spread / intake.spread)
        self.intake = intake._replace(
            centre=intake.centre + move.shift, spread=move.spread, centring=not move.settled
        )
        return move.share < _STALE_SHIFT

    def _pick_coordinates(self, stage: Stage, usable: bool) -> None:
        posterior, vertices = self._posterior, self._vertices
        taken = vertices.combine(np.ones(vertices.coordinates.shape)) > 0
        coordinates, signs = self.intake.votes.choose(
            stage.picks, stage.pick_noise, TUNING.carry * usable, taken, self._rng
        )
        posterior.drop_unlikely(stage.picks + 1)
        vertices.keep(posterior.active[:, 1:])
        epoch, first = self._closed - 1 - self._first_epoch, self._stages[self._first_epoch]
        longest = max(len(past.rounds) for past in self._stages[self._first_epoch : self._closed])
        shorter = min(len(first.rounds) / TUNING.first_stretch / longest, 1)
        size = self._residuals.noise(posterior.mean[:, 0]) * shorter**TUNING.first_weight_decay
        log_odds = posterior.log_odds_of_a_pick() - 2 * math.log1p(TUNING.pick_odds_decay * epoch)
        for rank in range(stage.picks * usable):
            room = posterior.active.sum(1) <= _MOST_VERTICES
            (arms,) = np.nonzero(room & ~vertices.holds(coordinates[:, rank]))
            unit = size[arms] / (1 + rank) ** TUNING.rank_decay
            mean = TUNING.first_weight * unit * signs[arms, rank]
            doubt = TUNING.first_weight_doubt * unit
            self._add(
                arms, coordinates[arms, rank], mean, doubt, log_odds - TUNING.rank_decay * rank
            )

    def _pick_directions(self, mu: float, usable: bool) -> None:
        directions = self._vertices.new_directions(self.intake.pull.release(mu, self._rng))
        (arms,) = np.nonzero(usable & (self._posterior.active.sum(1) <= _MOST_VERTICES))
        doubt = TUNING.direction_doubt * self._residuals.noise(self._posterior.mean[arms, 0])
        slots = self._add(arms, 0 * arms, 0 * doubt, doubt, CERTAIN)
        self._vertices.directions[arms, slots] = directions[arms]

    def _add(
        self, arms: Ints, coordinates: Ints, mean: Floats, doubt: Floats, log_odds: float
    ) -> Ints:
        slots = self._posterior.add(arms, mean, doubt, log_odds) - 1
        self._vertices.keep(self._posterior.active[:, 1:])
        self._vertices.coordinates[arms, slots] = coordinates
        return slots

    def _publish(self) -> None:
        """Scale all arms into the ball by one factor, which changes no choice between them."""
        self._vertices.keep(self._posterior.active[:, 1:])
        weights = self._posterior.weights()
        # Residuals that are off centre blur the votes, so they rely less on the pooled intercept.
        basis = weights.copy()
        basis[:, 0] += TUNING.unpooled * (self._posterior.mean[:, 0] - weights[:, 0])
        self.intake = intake = self.intake._replace(weights=basis)
        estimates = self._vertices.combine(weights[:, 1:] / intake.spread)
        factor = _shrinkage(estimates, self._ball)
        estimates *= factor
        common = weights[:, 0].mean()
        intercepts = common + factor * (weights[:, 0] - common) - estimates @ intake.centre
        doubts = factor * np.sqrt(np.abs(self._posterior.variance.sum(1)))
        self.release = Release(estimates, intercepts, doubts)


def _shrinkage(points: Floats, ball: Ball) -> float:
    """The factor, at most 1, that brings every row into the ball."""
    top = np.abs(points).max()
    if top == 0:
        return 1.0
    longest = top * np.linalg.norm(points / top, ball.p, axis=1).max()
    return float(min(1, ball.radius / longest * (1 - 1e-12)))
