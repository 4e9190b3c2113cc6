"""The model that the releases build up. Nothing here sees data."""

import math
from typing import NamedTuple

import numpy as np

from dpbandit.core.problem import LINKS, Problem
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.optim.ball import Ball
from dpbandit.optim.corrective.centre import Centring
from dpbandit.optim.corrective.curvature import denoised, traffic
from dpbandit.optim.corrective.posterior import CERTAIN, Posterior
from dpbandit.optim.corrective.residuals import Residuals
from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.optim.corrective.vertices import Vertices
from dpbandit.privacy.mechanisms.moments import Moments

MOST_VERTICES = 128
_STALE_SHIFT = 0.4  # of the features' mean square: votes taken this far off centre are no guide


class Release(NamedTuple):
    estimates: Floats  # (models, dim), in the ball
    intercepts: Floats  # (arms,)
    bonuses: Floats  # (arms,): small beside a prediction's error


class Model:
    """A few vertices for each parameter, with a posterior over their weights.

    Where arms share a parameter, each arm's indicator is one more coordinate, so that an arm
    gets an intercept of its own in the way that a feature gets a weight.

    Attributes:
        weights: What residuals are taken against: an intercept, then a weight for each slot.
        centre, spread: They standardise the features.
    """

    def __init__(self, problem: Problem, *, dense: bool) -> None:
        self.problem, models = problem, problem.models
        self.indicators = problem.arms if problem.shared and problem.arms > 1 else 0
        self.vertices = Vertices(models, problem.dim + self.indicators, dense=dense)
        self.residuals = Residuals(LINKS.index(problem.link), models)
        self.weights = np.zeros((models, 1))
        self.centre, self.spread, self.centring = np.zeros(problem.dim), 1.0, True
        self._centring = Centring(problem.dim)
        self._traffic = np.full(models, 1 / models)  # each parameter's share of the users

    def locate(self, median: float) -> None:
        poisson = self.problem.link == "poisson"
        self.weights[:, 0] = math.log(max(median, 0) + 0.3) if poisson else median

    def begin(self, feature_size: float) -> None:
        """Set the priors, now that the scales are known."""
        intercepts, self.spread = self.weights[:, 0], feature_size
        doubt = TUNING.intercept_doubt * self.residuals.noise(intercepts)
        self._posterior = Posterior(intercepts, doubt)

    def refit(self, moments: Moments, users: int, noise: float) -> None:
        """The corrective step: a Newton step on the vertices' weights, weighed against the past."""
        posterior, residuals = self._posterior, self.residuals
        counts = traffic(moments.gram, posterior.active, users * self._traffic, noise)
        self._traffic = counts / users
        residuals.observe(moments.slack, counts, noise / math.sqrt(2))
        gram = denoised(moments.gram, posterior.active, counts, noise)
        # Features entered at unit length. The intercept's share tells how long they were.
        length = np.sqrt(np.trace(gram, axis1=1, axis2=2) / gram[:, 0, 0])
        slope = TUNING.slope_margin * length * residuals.slope(self._played_level())
        error = residuals.mean_square()[:, None, None] * gram
        error += (noise**2 + 1e-6) * np.eye(gram.shape[1])
        posterior.observe(moments.gradient, slope[:, None, None] * gram, error, self.weights)

    def recentre(self, drift: Floats, users: int, noise: float) -> bool:
        """Move the centre, and say whether it was near enough for this epoch's votes to count."""
        move = self._centring.observe(drift, users, noise, self.spread)
        shifts = self.vertices.along(np.append(move.shift, np.zeros(self.indicators)))
        indicator = self.vertices.coordinates >= self.problem.dim
        stretches = np.where(indicator, 1, move.spread / self.spread)
        self._posterior.recentre(shifts / self.spread, stretches)
        self.centre, self.spread = self.centre + move.shift, move.spread
        self.centring = not move.settled
        return move.share < _STALE_SHIFT

    def add_picks(self, coordinates: Ints, signs: Floats, epoch: int, growth: float) -> None:
        """Drop unlikely vertices and add the chosen ones. Epochs have lengthened by `growth`."""
        posterior, vertices, picks = self._posterior, self.vertices, coordinates.shape[1]
        posterior.drop_unlikely(picks + 1)
        vertices.keep(posterior.active[:, 1:])
        size = self._noise() / growth**TUNING.first_weight_decay
        log_odds = posterior.log_odds_of_a_pick() - 2 * math.log1p(TUNING.pick_odds_decay * epoch)
        for rank in range(picks):
            rows = np.flatnonzero(self._has_room() & ~vertices.holds(coordinates[:, rank]))
            unit = size[rows] / (1 + rank) ** TUNING.rank_decay
            prior = TUNING.first_weight * unit * signs[rows, rank], TUNING.first_weight_doubt * unit
            self._add(rows, coordinates[rows, rank], *prior, log_odds - TUNING.rank_decay * rank)

    def add_directions(self, gradients: Floats) -> None:
        directions, rows = self.vertices.new_directions(gradients), np.flatnonzero(self._has_room())
        doubt = TUNING.direction_doubt * self._noise()[rows]
        slots = self._add(rows, 0 * rows, 0 * doubt, doubt, CERTAIN)
        self.vertices.directions[rows, slots] = directions[rows]

    def add_every_coordinate(self) -> None:
        rows, dim = np.arange(self.problem.models), self.vertices.dim
        doubt = TUNING.dense_doubt * self._noise() / math.sqrt(dim)
        self._posterior.widen(dim)
        for j in range(dim):
            self._add(rows, np.full(len(rows), j), 0 * doubt, doubt, CERTAIN)

    def release(self, ball: Ball) -> Release:
        """Scale all arms into the ball by one factor, which changes no choice between them."""
        posterior, dim = self._posterior, self.problem.dim
        weights = posterior.weights()
        estimates, extra = np.hsplit(self.vertices.combine(weights[:, 1:]), [dim])
        levels = weights[:, 0]
        if self.indicators:
            levels = levels + (extra[0] - extra.mean()) * math.sqrt(self.indicators)
        factor = _shrinkage(estimates / self.spread, ball)
        estimates = estimates * (factor / self.spread)
        intercepts = levels.mean() + factor * (levels - levels.mean()) - estimates @ self.centre
        doubts = np.sqrt(np.abs(posterior.variance.sum(1))) * (not self.problem.shared)
        # Residuals that are off centre blur the votes, so they rely less on the pooled intercept.
        weights[:, 0] += TUNING.unpooled * (posterior.mean[:, 0] - weights[:, 0])
        self.weights = weights
        neglect = np.maximum(1 - self._traffic * len(weights) / TUNING.neglected_traffic, 0)
        bonuses = factor * doubts * (TUNING.turn_bonus + TUNING.neglect_bonus * neglect)
        return Release(estimates, intercepts, np.resize(bonuses, self.problem.arms))

    def _played_level(self) -> Floats:
        """About the mean prediction for the arm that is played, which is the highest."""
        lift = math.sqrt(math.log(self.problem.arms)) * np.linalg.norm(self.weights[:, 1:], axis=1)
        level: Floats = self.weights[:, 0] + TUNING.lift * lift
        return level

    def _noise(self) -> Floats:
        return self.residuals.noise(self._played_level())

    def _has_room(self) -> np.ndarray:
        room: np.ndarray = self._posterior.active.sum(1) <= MOST_VERTICES
        return room

    def _add(self, rows: Ints, where: Ints, mean: Floats, doubt: Floats, log_odds: float) -> Ints:
        slots = self._posterior.add(rows, mean, doubt, log_odds) - 1
        self.vertices.keep(self._posterior.active[:, 1:])
        self.vertices.coordinates[rows, slots] = where
        return slots


def _shrinkage(points: Floats, ball: Ball) -> float:
    """The factor, at most 1, that brings every row into the ball."""
    top = np.abs(points).max()
    if top == 0:
        return 1.0
    longest = top * np.linalg.norm(points / top, ball.p, axis=1).max()
    return float(min(1, ball.radius / longest * (1 - 1e-12)))
