"""The corrective method's loop over stages. Every release is made here."""

import math

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.problem import Problem
from dpbandit.core.seeding import Seed, generator
from dpbandit.optim.ball import Ball
from dpbandit.optim.corrective import grids
from dpbandit.optim.corrective.model import MOST_VERTICES, Model, Release
from dpbandit.optim.corrective.rounds import Intake
from dpbandit.optim.corrective.schedule import FIT, LOCATE, SURVEY, Stage, plan, search_for
from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.privacy import Budget, GaussianSum, Privacy
from dpbandit.privacy.mechanisms.median import Median
from dpbandit.privacy.mechanisms.moments import SENSITIVITY, Moments
from dpbandit.privacy.mechanisms.votes import Votes

_SIGN_ONLY = 1e-100  # a clip that every residual exceeds
_CENTRE_CHECKS = (8, 16)  # stages whose many users may show a shift that the first ones missed


class Learner:
    """Feed each user to `take(learner.intake, ...)`, and call `close` after `pause` users."""

    def __init__(self, problem: Problem, budget: Budget, p: float | str, seed: Seed) -> None:
        models, dim = problem.models, problem.dim
        self.problem, self._ball = problem, Ball.of(p, problem.radius)
        self._search = search_for(dim, self._ball.p)
        self._stages = plan(problem, budget, self._search)
        dense, picking = self._search == "directions", self._search == "coordinates"
        slots = dim + problem.rows if self._search == "none" else MOST_VERTICES
        floats = 16 * slots**2 + dim * (12 + dense * 2 * min(len(self._stages), slots))
        checks.require_memory("dp-cfw", 8 * models * floats)

        charges = tuple(charge for stage in self._stages for charge in stage.charges())
        self.privacy = Privacy.of(budget, charges)
        self.release = Release(np.zeros((models, dim)), *np.zeros((2, problem.arms)))
        self._rng = generator(seed, "privacy")
        self._model = Model(problem, dense=dense)
        self._votes = Votes.empty(models * picking, self._model.vertices.dim)
        self._epochs: list[int] = []  # the lengths of those that are over
        self._closed = 0
        self._open()

    def close(self) -> None:
        """Make the current stage's releases, and begin the next stage."""
        stage = self._stages[self._closed]
        if stage.task == LOCATE:
            choice = stage.median_noise, self._log_prior, self._rng
            self._model.locate(self.intake.rewards.choose(*choice))
        else:
            self._close_epoch(stage)
        self._closed += 1
        self._open()

    def _open(self) -> None:
        """Fresh mechanisms for the next stage. Users after the last stage enter no release."""
        problem, model = self.problem, self._model
        unreleased = Stage(FIT, range(problem.horizon + 1), mu=1.0)
        stage = self._stages[self._closed] if self._closed < len(self._stages) else unreleased
        (models, width), vertices = model.weights.shape, model.vertices
        clips = model.residuals.choose_clip(len(stage.rounds) / models, stage.mu)
        if stage.task == SURVEY and model.residuals.link == links.IDENTITY:
            clips = np.full(models, _SIGN_ONLY)  # the rewards' spread is not known yet
        signed = stage.task == LOCATE and problem.link == "identity"
        grid, self._log_prior = grids.LOCATIONS if signed else grids.SIZES
        self.pause = stage.rounds.stop
        self.intake = Intake(
            task=stage.task,
            link=model.residuals.link,
            centring=model.centring or self._closed in _CENTRE_CHECKS,
            sharpness=1.0 if problem.link == "logistic" else TUNING.vote_sharpness,
            spread=model.spread,
            clips=clips,
            centre=model.centre,
            coordinates=vertices.coordinates,
            directions=vertices.directions,
            weights=model.weights,
            rewards=Median.empty(problem.reward_bound * grid),
            sizes=Median.empty(problem.context_bound * grids.SIZES.points),
            votes=self._votes,
            moments=Moments.empty(models, width),
            pull=GaussianSum.empty(models * vertices.dense, vertices.dim),
            drift=GaussianSum.empty(1, problem.dim + 1),
            scratch=np.zeros(vertices.dim + 1 + width),
        )

    def _close_epoch(self, stage: Stage) -> None:
        intake, model, rng = self.intake, self._model, self._rng
        survey, users = stage.task == SURVEY, len(stage.rounds)
        self._epochs.append(users)
        if survey:
            choice = stage.median_noise, self._log_prior, rng
            if stage.medians == 2:
                model.residuals.begin(intake.rewards.choose(*choice))
            model.begin(intake.sizes.choose(*choice))

        # The Gaussian releases divide the stage's mu^2 between them.
        centre_share = TUNING.first_centre_share if survey else TUNING.centre_share
        centre_share *= intake.centring
        pull_share = TUNING.direction_share * (1 - centre_share) * model.vertices.dense
        shares = 1 - centre_share - pull_share, centre_share, pull_share
        fit_mu, centre_mu, pull_mu = (stage.mu * math.sqrt(share) for share in shares)

        model.refit(intake.moments.release(fit_mu, rng), users, SENSITIVITY / fit_mu)
        usable = True
        if centre_share:
            drift = intake.drift.release(centre_mu, rng)[0]
            drift[-1] *= not survey  # whose sizes were measured against no known spread
            usable = model.recentre(drift, users, intake.drift.scale(centre_mu))
        if pull_share:
            gradients = intake.pull.release(pull_mu, rng)
            if usable:
                model.add_directions(gradients)
        if stage.picks:
            carry, taken = TUNING.carry * usable, model.vertices.taken()
            picks = intake.votes.choose(stage.picks, stage.pick_noise, carry, taken, rng)
            growth = max(self._epochs[1:], default=0) * TUNING.first_stretch / self._epochs[0]
            if usable:
                model.add_picks(*picks, len(self._epochs) - 1, max(growth, 1))
        if survey and self._search == "none":
            model.add_every_coordinate()
        self.release = model.release(self._ball)
