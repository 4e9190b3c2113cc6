"""The fit that the releases build up, from its start or its last restart."""

from typing import Literal

import numpy as np

from dpbandit.core import links
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.matrices import times
from dpbandit.optim.corrective.model import alarms, curvature
from dpbandit.optim.corrective.model.design import design
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.model.posterior import Posterior
from dpbandit.optim.corrective.model.prior import Prior
from dpbandit.optim.corrective.model.residuals import Residuals
from dpbandit.optim.corrective.model.vertices import MOST_SLOTS, Vertices
from dpbandit.optim.corrective.tuning import Tuning
from dpbandit.privacy.mechanisms.moments import NoisyMoments

Verdict = Literal["holds", "misjudged", "changed"]
_SETTLING = 7  # epochs, before which a surprise is no sign of a change


class Fit:
    """For each epoch: `refit`, `plan`, and then `observe` what was released.

    Attributes:
        epochs, users: How many it has observed; the users are those of an average model.
        traffic: Each model's share of the last epoch's users.
        unexplained: Whether much of the rewards' first spread is left.
        seen: Each model's users so far, as far as they still count.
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
        self._problem, self._features, self._tuning = problem, features, tuning
        self.residuals, self.vertices = residuals, Vertices(problem, features)
        self.prior = Prior(self.vertices, tuning, level)
        self.posterior = Posterior(np.full(problem.models, level))
        self.traffic = np.full(problem.models, 1 / problem.models)
        self.continued, self.seen = np.zeros((2, problem.models))
        self.epochs, self._settled, self.users, self.unexplained = 0, 0, 0.0, True
        residuals.restart()

    @property
    def weights(self) -> Floats:
        return self.posterior.mean

    def add_picks(self, indices: Ints, signs: Floats, growth: float) -> None:
        """Each model's picks, best first. Later ones, and those of longer epochs, are smaller."""
        for rank in range(indices.shape[1]):
            shares = signs[:, rank] / (growth * (1 + rank)) ** 0.25
            self._add(indices[:, rank], shares, self.prior.chance)

    def add_directions(self, gradients: Floats, rounds: int, noise: float) -> None:
        """A direction's weight is surely not zero, but small while it is mostly noise."""
        signal = rounds * self.traffic / self.vertices.dim
        if len(self.vertices.directions) < MOST_SLOTS * len(gradients):
            indices = self.vertices.new_directions(gradients)
            self._add(indices, signal / np.hypot(signal, noise / 2), 0.999)

    def add_all(self, components: bool) -> None:
        self.vertices.add_all(components)
        self._make_room()
        self.posterior.clear_sites(self.prior.guesses == 0)

    def refit(self) -> None:
        """The corrective step: all the vertices' weights, given every release so far."""
        vertices, prior, posterior = self.vertices, self.prior, self.posterior
        if vertices.resize() or self.epochs <= 1:
            posterior.clear_sites(())
        # A rare feature is learned only by an arm that bets on it.
        hopeful = self.unexplained and self._features.sparse_rows
        posterior.update(
            prior.prepare(self.residuals.unit(), hopeful), prior.tilt, 1 + vertices.dense
        )
        if self.epochs and not vertices.dense and (refuted := prior.judge_picks()).any():
            vertices.drop(refuted)
            posterior.drop(refuted)
        if self.epochs:
            variance = self._prediction_variance()
            self.unexplained = variance < 0.55 * self.residuals.total_variance(variance)
            self.residuals.explain(variance)

    def plan(self, rounds: int, noise: float) -> None:
        """Choose how the coming epoch's users are measured."""
        users = rounds * np.maximum(self.traffic, 0.3 / len(self.traffic))
        known = self.vertices, self.posterior.covariance, self.residuals, self.weights[:, 0]
        self.design = design(*known, users, noise, self._spikiness)

    def observe(self, released: NoisyMoments, rounds: int, carry: float, kept: float) -> Verdict:
        """Take in an epoch, and keep at most a part of the older ones."""
        residuals, posterior = self.residuals, self.posterior
        users = curvature.users_of(released, rounds, self.traffic, trust=self.epochs > 0)
        self.traffic = users / rounds
        residuals.observe(released, users, self.design.width)
        verdict = self._verdict(released, users)

        jacobian, sampling, root = curvature.linearised(released, users, self.design, self.vertices)
        slope = self._tuning.damping / self._spikiness * residuals.slope(self.weights[:, 0])
        jacobian *= slope[:, None, None]
        # Carried gradients are counted again in later epochs, so their noise is overstated.
        sampling *= (residuals.mean_square() / (1 - carry))[:, None, None]
        # Early epochs are linearised far from the truth. Later, what play hides must be kept.
        kept = min(kept, 1 - self._tuning.forgetting / (1 + (self.epochs / 12) ** 4))
        posterior.forget(np.full(len(users), kept))
        posterior.observe(released.gradient, jacobian, sampling, released.noise)
        self.vertices.follow(root)

        valid = residuals.validity()
        posterior.forget(valid)
        self.continued, self.seen = 1.0 * (valid == 1), (self.seen + users) * valid
        self.epochs, self.users = self.epochs + 1, self.users + rounds / len(users)
        self._settled = 0 if residuals.found_far_tail() else self._settled + 1
        return verdict

    @property
    def _spikiness(self) -> float:
        return self._features.spikiness if self.vertices.dense else 1.0

    def _add(self, indices: Ints, shares: Floats, chance: float) -> None:
        slots = self.vertices.add(indices)
        self._make_room()
        size = max(self._tuning.pick_weight, 1e-3) / self._features.size
        self.prior.add_picks(slots, (size * shares * self.residuals.remaining())[slots[0]], chance)
        self.posterior.clear_sites(slots)

    def _make_room(self) -> None:
        if (slots := self.vertices.indices.shape[1]) > self.weights.shape[1]:
            self.prior.widen(slots)
            self.posterior.widen(slots)

    def _prediction_variance(self) -> float:
        """Within a model's users, or among all if that is more, and between the intercepts."""
        root, weights = self.vertices.root, self.weights
        whitened, gaps = times(root.mT, weights), weights[:, 0] - weights[:, 0].sum() / len(weights)
        means = np.vecdot(whitened, root[:, 0])
        variance = np.vdot(whitened, whitened) - means @ means + gaps @ gaps
        if self._features.covariance is None:
            variance = max(
                variance, self.vertices.size**2 * np.vdot(weights[:, 1:], weights[:, 1:])
            )
        return float(variance) / len(weights)

    def _verdict(self, released: NoisyMoments, users: Floats) -> Verdict:
        residuals, emphasis = self.residuals, self.design.emphasis
        if not self.epochs and links.of(self._problem).code == links.IDENTITY:
            return (
                "misjudged" if alarms.misjudged(released, users, emphasis, residuals) else "holds"
            )
        if self._settled <= _SETTLING:
            return "holds"
        if residuals.relapsed(self.traffic):
            return "changed"
        root = self.vertices.root
        predictor = times(root.mT, self.weights) - self.prior.level * root[:, 0]
        large = self.traffic @ residuals.size > 0.5  # as most residuals are, after a change
        found = large and alarms.contradicted(
            released, users, emphasis, predictor, self._tuning.change
        )
        return "changed" if found else "holds"
