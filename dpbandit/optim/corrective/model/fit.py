"""The fit that the releases build up, from its start or its last restart."""

import math

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.optim.corrective.model import curvature
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.model.posterior import times
from dpbandit.optim.corrective.model.residuals import Residuals
from dpbandit.optim.corrective.model.vertices import Vertices
from dpbandit.optim.corrective.tuning import EVIDENCE, Tuning
from dpbandit.privacy.mechanisms.moments import NoisyMoments

_SETTLING = 7  # epochs, before which a surprise is no sign of a change


class Fit:
    """For each epoch: `refit`, `design`, and then `observe` what was released.

    Attributes:
        epochs: How many it has observed.
        traffic: Each model's share of the last one's users.
        explained: The predictions' variance, over that of the first residuals.
        continued: For each model, 1 if its earlier gradients are worth carrying, else 0.
    """

    def __init__(
        self,
        problem: Problem,
        features: Features,
        residuals: Residuals,
        tuning: Tuning,
        level: float,
    ) -> None:
        self._problem, self._features, self._tuning, self.level = problem, features, tuning, level
        self.residuals, self.vertices = residuals, Vertices(problem, features, tuning, level)
        self.traffic = np.full(problem.models, 1 / problem.models)
        self.continued, self._seen = np.zeros((2, problem.models))
        self.epochs, self._settled, self.users, self.explained = 0, 0, 0.0, 0.0
        residuals.restart()

    @property
    def weights(self) -> Floats:
        return self.vertices.posterior.mean

    @property
    def unexplained(self) -> bool:
        """Whether much of the rewards' first spread is left."""
        return self.explained < 0.55

    def add_picks(self, indices: Ints, signs: Floats, growth: float) -> None:
        """Each model's picks, best first. Later ones, and those of longer epochs, are smaller."""
        for rank in range(indices.shape[1]):
            size = self._pick_weight() / (growth * (1 + rank)) ** 0.25
            self.vertices.add_picks(indices[:, rank], size * signs[:, rank])

    def add_directions(self, gradients: Floats, rounds: int, noise: float) -> None:
        """A direction's weight is small while it is mostly noise."""
        signal = rounds * self.traffic / self.vertices.dim
        self.vertices.add_directions(
            gradients, self._pick_weight() * signal / np.hypot(signal, noise / 2)
        )

    def _pick_weight(self) -> Floats:
        return (
            max(self._tuning.pick_weight, 1e-3) * self.residuals.remaining() / self._features.size
        )

    def refit(self) -> None:
        """The corrective step: all the vertices' weights, given every release so far."""
        unit = self.residuals.unit()
        self.vertices.refit(unit, rescaled=self.epochs <= 1, unexplained=self.unexplained)
        if self.epochs:
            root, weights = self.vertices.root, self.weights
            whitened = times(root.mT, weights)
            means = np.vecdot(whitened, root[:, 0])
            gaps = weights[:, 0] - weights[:, 0].sum() / len(weights)
            variance = float(np.vdot(whitened, whitened) - means @ means + gaps @ gaps) / len(gaps)
            if self._features.covariance is None:
                variance = max(
                    variance,
                    self._features.size**2 * np.vdot(weights[:, 1:], weights[:, 1:]) / len(gaps),
                )
            self.explained = variance / self.residuals.first**2
            self.residuals.explain(variance)

    def design(self, rounds: int, noise: float) -> Floats:
        """Choose the coming epoch's clips, and return the matrices that whiten its features.

        A user's features have a bounded length. It goes to the coordinates that are most in doubt,
        and evenly to all that the epoch can pin down.
        """
        vertices, root = self.vertices, self.vertices.root
        users = rounds * np.maximum(self.traffic, 0.3 / len(root))
        self.variances = np.vecdot(root, vertices.posterior.covariance @ root, axis=1).clip(0)
        self.variances[:, 1:] *= vertices.indices[:, 1:] >= 0
        shares = self.variances / self.variances.sum(1, keepdims=True)
        self._width = 1 / np.vecdot(shares, shares)  # how many coordinates are in doubt
        precision = np.sqrt(users / self._width) / max(noise, 1e-3)
        self._spikiness = spikiness = self._features.spikiness if vertices.dense else 1.0
        self.residuals.choose_clip(precision, spikiness, self.weights[:, 0])
        self.gains = users * self.residuals.slope(self.weights[:, 0])
        odds = (2 * self.variances * (self.gains**2 * precision**2 / users)[:, None]) ** (
            2 / spikiness
        )
        odds /= 1 + odds
        self.emphasis = np.sqrt(odds / odds.sum(1, keepdims=True))
        self.inverse_root = np.linalg.inv(root)
        whitening: Floats = self.emphasis[:, :, None] * self.inverse_root
        return whitening

    def exploration(self, noise: float) -> tuple[Floats, Floats]:
        """Each model's bonus, and the deviation of the noise in its scores."""
        problem, tuning, models = self._problem, self._tuning, len(self.traffic)
        if not self.epochs:
            return np.zeros(models), np.zeros(models)
        if problem.shared:  # the rows that are played now say little of the others
            variances = self.vertices.posterior.covariance[0].diagonal()[1:]
            deviations = np.array([2 * self._features.size * math.sqrt(abs(variances.sum()))])
        else:
            deviations = np.sqrt(self.variances.sum(1))
        deviations = deviations * (1 + self.epochs / 20)
        bonuses = tuning.optimism * deviations
        if self.residuals.may_hide_a_tail(self.level):  # a neglected arm is tried until it shows
            enough = min(150 * noise + 100, problem.horizon / (8 * models))
            neglected = (self.traffic < 0.25 / models) & (self._seen < enough)
            bonuses += 100 * self.residuals.unit() * neglected
        return bonuses, tuning.jitter * deviations

    def observe(self, released: NoisyMoments, rounds: int, carry: float, kept: float) -> bool:
        """Take in an epoch, keep a part of the older ones, and say if the fit still holds."""
        residuals, vertices, tuning = self.residuals, self.vertices, self._tuning
        users = curvature.users_of(released, rounds, self.traffic, trust=self.epochs > 0)
        self.traffic = users / rounds
        residuals.observe(released, users, 0.5 + 0.5 * released.noise * np.sqrt(self._width))
        residuals.explain(self.explained * residuals.first**2)

        refuted = self._settled > _SETTLING and (
            residuals.relapsed(self.traffic) or self._refuted(released, users)
        )
        now, lasting = curvature.deviations(released, users, self.emphasis)
        root = vertices.root
        if vertices.dense:
            axis = self.inverse_root[:, :, 1:].sum(2)
            now, root = curvature.with_factor(
                released, users, self.emphasis, axis, now, vertices.root
            )
        identity, scaled = np.eye(now.shape[1]), self.emphasis[:, :, None]
        slope = (tuning.damping / self._spikiness if vertices.dense else tuning.pick_damping) * users * residuals.slope(self.weights[:, 0])
        jacobian = (slope[:, None, None] * scaled) * ((identity + now) @ vertices.root.mT)
        # Under privacy noise the deviation counts less, so that this stays positive definite.
        # Carried gradients are counted again in later epochs, so their noise is overstated.
        squares = users * residuals.mean_square() / (1 - carry)
        sampling = (
            (squares[:, None, None] * scaled) * (identity + now / (1 + released.noise)) * scaled.mT
        )
        vertices.follow(curvature.corrected(root, lasting))

        posterior = vertices.posterior
        posterior.forget(np.full(len(users), kept))
        posterior.observe(released.gradient, jacobian, sampling, released.noise)

        # What was learned under a clip that has proved far too narrow is biased.
        needed = np.maximum(residuals.tail, 0.4 * residuals.spread)
        valid = np.minimum(1.5 * residuals.limits[:, 0] / needed, 1) ** 3
        posterior.forget(valid)
        self.continued, self._seen = 1.0 * (valid == 1), (self._seen + users) * valid
        self.epochs, self.users = self.epochs + 1, self.users + rounds / len(users)
        self._settled = 0 if residuals.found_far_tail() else self._settled + 1
        return not refuted

    def _refuted(self, released: NoisyMoments, users: Floats) -> bool:
        """Whether the clipped residuals fall as the standardised predictions rise."""
        if self.traffic @ self.residuals.size < 0.5:  # a change leaves most of them large
            return False
        weights = self.weights.copy()
        weights[:, 0] -= self.level
        whitened = times(self.vertices.root.mT, weights)
        size = math.sqrt(self.traffic @ np.vecdot(whitened, whitened))
        expected = users[:, None] * self.emphasis * whitened / (size + 1e-300)
        squares = float(np.vdot(expected, expected)) + 1e-300
        covariance = float(np.vdot(expected, released.gradient)) / squares
        error = math.sqrt(released.noise**2 / squares + 1 / users.sum())
        return -covariance > self._tuning.change + (EVIDENCE - 1) * error

    def misjudged(self, released: NoisyMoments, rounds: int) -> bool:
        """Whether the first epoch found the rewards far from the level, or of another size."""
        residuals, noise = self.residuals, released.noise * math.sqrt(len(self.traffic))
        if self.epochs != 1 or not 1 / 9 < residuals.first / residuals.guess < 5:
            return self.epochs == 1
        one_sided = (
            abs(released.gradient[:, 0].sum()) > 0.3 * rounds * self.emphasis[0, 0] + 2 * noise
        )
        return bool(one_sided and self.traffic @ residuals.size > 0.8)
