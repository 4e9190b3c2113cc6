"""Which vertex each slot holds, what is believed of its weight, and the features' second moment."""

import math

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.optim.corrective.model import prior
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.model.posterior import Posterior, widened
from dpbandit.optim.corrective.rounds import UNUSED, Basis
from dpbandit.optim.corrective.tuning import Tuning

MOST_SLOTS = 320
_COMPONENTS = 48  # that stand for features too many to fit one by one
_GAP_UNIT = 1 / 8  # of an intercept's difference from the common one, in spreads
PICK_CHANCE, _LEAST_CHANCE = 0.8, 0.04  # that a pick's weight is not zero: at first; to stay in


class Vertices:
    """A weight is a pick's, which has a sign and a size from the start, or else one of a group.

    Attributes:
        indices: (models, slots): each slot's vertex, as `Basis` numbers them.
        root: (models, slots, slots): a square root of the second moment of the vertices' values.
        posterior: Of the weights.
        dense: Whether every coordinate is in, or all the leading components.
        chance: That the next pick's weight is not zero.
        pick_size: An upper estimate of the picks' mean weight, in spreads.
    """

    def __init__(self, problem: Problem, features: Features, tuning: Tuning, level: float) -> None:
        self._features, self._tuning, self._level, models = features, tuning, level, problem.models
        self.dim = problem.dim
        self.indicators = problem.arms if problem.shared and problem.arms > 1 else 0
        self.indices, self.directions = np.full((models, 1), UNUSED), np.zeros((0, problem.dim))
        self.root, self._size = np.ones((models, 1, 1)), features.size
        self.posterior = Posterior(np.full(models, level))
        self.dense, self.chance, self.pick_size = False, PICK_CHANCE, math.inf
        self._guesses, self._chances, self._real = np.zeros((3, models, 1))  # of picks; else 0
        self._public_root: Floats | None = None
        self._new = np.ones((models, 1), np.bool_)
        self._tried, self._gap, self._age = 0, 0.0, 0

    def basis(self) -> Basis:
        features, height = self._features, self._size * math.sqrt(self.indicators)
        return Basis(
            features.centre, features.factor, self.indicators, height, self.directions, self.indices
        )

    def sign_log_odds(self) -> float:
        """That the next pick is positive, judged by those that are in."""
        positive, negative = (
            np.count_nonzero(self._guesses > 0),
            np.count_nonzero(self._guesses < 0),
        )
        return math.log((2 + positive) / (2 + negative))

    def taken(self) -> tuple[Ints, Ints]:
        """The models and coordinates that are in."""
        models, slots = np.nonzero(
            (self.indices >= 0) & (self.indices < self.dim + self.indicators)
        )
        return models, self.indices[models, slots]

    def add_picks(self, indices: Ints, weights: Floats, chance: float = 0.0) -> None:
        """Give each model one vertex, whose weight is either about this or 0."""
        fresh = ~(self.indices == indices[:, None]).any(1)
        if not (self.indices[:, 1:] == UNUSED).any(1).all():
            self._widen(min(self.indices.shape[1] + 2, MOST_SLOTS))
        free = self.indices[:, 1:] == UNUSED
        (models,) = np.nonzero(fresh & free.any(1))
        where = models, 1 + free[models].argmax(1)
        self.indices[where], self._guesses[where] = indices[models], weights[models]
        self._chances[where], self._new[where] = chance or self.chance, True
        self._tried += len(models)

    def add_directions(self, gradients: Floats, sizes: Floats) -> None:
        """Give each model the vertex of the l2 ball that its gradient points to."""
        if len(self.directions) < MOST_SLOTS * len(gradients):
            first = self.dim + self.indicators + len(self.directions)
            lengths = np.linalg.norm(gradients, axis=1, keepdims=True)
            self.directions = np.concatenate([self.directions, gradients / (lengths + 1e-300)])
            self.add_picks(first + np.arange(len(gradients)), sizes, 0.999)

    def add_all(self, components: bool) -> None:
        """Add every coordinate, or else the public covariance's leading components."""
        covariance, count = self._features.covariance, self.dim + self.indicators
        untouched, self.dense = self.indices.shape[1] == 1, True
        if covariance is not None and untouched:
            variances, axes = np.linalg.eigh(covariance)
            sizes, axes = np.sqrt(variances[::-1].clip(0) + 1e-3), axes[:, ::-1]
        if components:
            self.directions = axes[:, :_COMPONENTS].T.copy()
            self._widen(1 + _COMPONENTS)
            self.indices[:, 1:] = count + np.arange(_COMPONENTS)
            self.root[:, 1:, 1:] = np.diag(sizes[:_COMPONENTS])
        else:
            self._widen(max(1 + count + len(self.directions), self.indices.shape[1]))
            for indices in self.indices[:, 1:]:
                missing = np.setdiff1d(np.arange(count), indices)
                indices[np.flatnonzero(indices == UNUSED)[: len(missing)]] = missing
            if covariance is not None and untouched:
                self.root[:, 1 : 1 + self.dim, 1 : 1 + self.dim] = axes * sizes
        if covariance is not None and untouched:
            self._public_root = self.root[0].copy()
        self._new |= self._guesses == 0

    def follow(self, root: Floats) -> None:
        """Move to a new root, less a part: an arm must stay ready for users that it now loses."""
        everyone = self._public_root
        if everyone is None:
            everyone = np.eye(root.shape[1]) * self._size
            everyone[0, 0] = 1
        self.root = root + (everyone - root) / 8

    def refit(self, unit: float, *, rescaled: bool, unexplained: bool) -> None:
        """Update the posterior, and drop the picks that it refutes. `unit` is a spread."""
        if self._features.size != self._size:
            self.root[:, 1:] *= self._features.size / self._size
            self._size, rescaled = self._features.size, True
        self._hopeful = unexplained and self._features.sparse_rows
        self._unit, self._picked = unit, self._guesses != 0
        self._units = self._slot_units()
        if rescaled or self._new.any():
            means = self._guesses.copy()
            means[:, 0] = self._level
            deviations = self._units.copy()
            deviations[:, 0] = unit
            self.posterior.reset_sites(self._new | rescaled, means, deviations)
            self._new[:] = False
        self.posterior.update(self._tilt, 1 + self.dense)
        if self._tried and not self.dense:
            self._judge_picks()

    def _slot_units(self) -> Floats:
        unit = self._unit / self._size
        units = np.where(self._picked, np.abs(self._guesses) / 2, 1e-6 * unit)
        units[:, 0] = _GAP_UNIT * self._unit
        if self.dense:
            self._indicator = (self.indices >= self.dim) & (
                self.indices < self.dim + self.indicators
            )
            self._feature = (self.indices >= 0) & ~self._indicator
            units[self._feature & ~self._picked] = unit / math.sqrt(self.dim)
            units[self._indicator & ~self._picked] = (
                _GAP_UNIT * unit / max(self.indicators, 1) ** 0.5
            )
        return units

    def _tilt(self, precision: Floats, shift: Floats) -> tuple[Floats, Floats]:
        """Each weight's mean and variance under its mixture, which is learned from its group."""
        tuning, models = self._tuning, len(precision)
        means = self._guesses[:, :, None] * (1 - prior.SPIKE)
        variances = (self._units[:, :, None] * prior.SCALES) ** 2
        level, variance = prior.common_level(
            precision[:, 0], shift[:, 0], self._gap, self._level, 2 * self._unit
        )
        means[:, 0] = level[:, None]
        variances[:, 0] += variance[:, None]
        evidence, means, variances = prior.components(precision, shift, means, variances)

        mixtures = prior.SPIKE + self._chances[:, :, None] * (prior.SLAB - prior.SPIKE)
        gap = tuning.intercept_gap / _GAP_UNIT
        if models > 1:
            mixture = prior.learned_mixture(evidence[:, 0], prior.hypotheses(models, gap, 2.0))
            mixtures[:, 0] = mixture
            self._gap = _GAP_UNIT * self._unit * math.sqrt(mixture @ prior.SCALES**2)
        if self.dense:
            group = self._feature & ~self._picked
            candidates = prior.hypotheses(self.dim, tuning.signal, 2.0)
            if self._hopeful:  # a rare feature is learned only by an arm that bets on it
                candidates = prior.hypotheses(1, 1.0, 0.1)
            mixtures[group] = prior.learned_mixture(evidence[group], candidates)
        if self.dense and self.indicators:  # less doubt, or they would take the features' budget
            group = self._indicator & ~self._picked
            candidates = prior.hypotheses(self.indicators, gap, 1.0)
            mixtures[group] = prior.learned_mixture(evidence[group], candidates)

        chances = mixtures * evidence
        chances /= chances.sum(-1, keepdims=True)
        mean = np.vecdot(chances, means)
        self._real = (1 - chances[:, :, 0]) * self._picked
        self._likelihood = precision, shift
        return mean, np.vecdot(chances, variances + (means - mean[:, :, None]) ** 2)

    def _judge_picks(self) -> None:
        (precision, shift), guesses, tuning = self._likelihood, self._guesses, self._tuning
        information = np.vdot(precision, self._picked) + 1e-300
        size = (np.vdot(shift, np.sign(guesses)) + 1.5 * math.sqrt(information)) / information
        self.pick_size = float(size) * self._size / self._unit
        self._age += 1
        self.chance = (
            float(self._real.sum() + 2 * PICK_CHANCE)
            / (self._tried + 2)
            / (1 + tuning.pick_decay * self._age)
        )
        refuted = self._picked & (self._real < _LEAST_CHANCE)
        if refuted.any():
            kept = ~refuted
            self.posterior.drop(kept)
            self.indices[refuted] = UNUSED
            self._guesses *= kept
            self._chances *= kept
            self._new |= refuted
            self.root *= kept[:, :, None] & kept[:, None]
            np.einsum("mii->mi", self.root)[refuted] = self._size

    def _widen(self, slots: int) -> None:
        before = self.indices.shape[1]
        self.posterior.widen(slots)
        self.indices, self._new = widened(self.indices, slots, UNUSED), widened(self._new, slots, 1)
        self._guesses, self._chances = widened(self._guesses, slots), widened(self._chances, slots)
        self.root = widened(self.root, slots)
        np.einsum("mii->mi", self.root)[:, before:] = self._size

    def in_features(self, weights: Floats) -> tuple[Floats, Floats]:
        """Slots' weights as a parameter of the given features for each model, and intercepts."""
        count, features = self.dim + self.indicators, self._features
        spread = np.zeros((len(weights), count + len(self.directions) + 1))  # the last is UNUSED
        spread[np.arange(len(weights))[:, None], self.indices] = weights
        parameters, intercepts = spread[:, : self.dim], weights[:, 0]
        if len(self.directions):
            parameters = parameters + spread[:, count:-1] @ self.directions
        if self.indicators:
            own = spread[0, self.dim : count]
            intercepts = intercepts + (own - own.mean()) * self.basis().height
        parameters = parameters * features.factor
        return parameters, intercepts - parameters @ features.centre
