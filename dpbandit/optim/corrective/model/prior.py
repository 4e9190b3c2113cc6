"""What is believed of each slot's weight, apart from the released gradients."""

import math

import numpy as np

from dpbandit.numerics.arrays import Bools, Floats, Ints
from dpbandit.optim.corrective.model import mixtures
from dpbandit.optim.corrective.model.mixtures import SCALES, SLAB, SPIKE
from dpbandit.optim.corrective.model.vertices import Vertices, widened
from dpbandit.optim.corrective.tuning import Tuning

PICK_CHANCE, _LEAST_CHANCE = 0.8, 0.04  # that a pick's weight is not zero: at first; to stay in
_GAP_UNIT = 1 / 8  # of an intercept's difference from the common one, in spreads


class Prior:
    """A pick has a sign and a size from the start, or else is zero. Other weights form groups.

    The groups are the intercepts' differences, the arms' indicators, and the other features.

    Attributes:
        level: The prior mean of the common intercept.
        guesses: (models, slots): each pick's weight if it is not zero, and else 0.
        chance: That the next pick's weight is not zero.
        pick_size: An upper estimate of the picks' mean weight, in spreads.
    """

    def __init__(self, vertices: Vertices, tuning: Tuning, level: float) -> None:
        self._vertices, self._tuning, self.level = vertices, tuning, level
        self.guesses, self._chances = np.zeros((2, len(vertices.indices), 1))
        self.chance, self.pick_size = PICK_CHANCE, math.inf
        self._tried, self._age, self._gap = 0, 0, 0.0

    def widen(self, slots: int) -> None:
        self.guesses, self._chances = widened(self.guesses, slots), widened(self._chances, slots)

    def add_picks(self, slots: tuple[Ints, Ints], guesses: Floats, chance: float) -> None:
        self.guesses[slots], self._chances[slots] = guesses, chance
        self._tried += len(guesses)

    def sign_log_odds(self) -> float:
        """That the next pick is positive, judged by those that are in."""
        positive = np.count_nonzero(self.guesses > 0)
        return math.log((2 + positive) / (2 + np.count_nonzero(self.guesses) - positive))

    def prepare(self, unit: float, hopeful: bool) -> tuple[Floats, Floats]:
        """Set the weights' units for a refit, and return their rough means and deviations.

        `unit` is the spread that there is to explain. If `hopeful`, every feature has a share.
        """
        vertices, self._unit = self._vertices, unit
        self._priors = np.zeros((4, *self.guesses.shape))
        units, each = self._priors[2], unit / vertices.size
        units[:] = np.abs(self.guesses) / 2 + 1e-6 * each
        units[:, 0], self._priors[3] = _GAP_UNIT * unit, self.guesses
        self._groups, gap = [], self._tuning.intercept_gap / _GAP_UNIT
        if vertices.dense:
            features, indicators = (kind & (self.guesses == 0) for kind in vertices.kinds())
            units[features] = each / math.sqrt(vertices.dim)
            shape = (1, 1.0, 0.1) if hopeful else (vertices.dim, self._tuning.signal, 2.0)
            self._groups.append((features, mixtures.hypotheses(*shape)))
        if vertices.dense and vertices.indicators:  # little doubt, or they take the budget
            units[indicators] = _GAP_UNIT * each / math.sqrt(vertices.indicators)
            self._groups.append((indicators, mixtures.hypotheses(vertices.indicators, gap, 1.0)))
        # Beside picks an intercept is barely measured, so intercepts are equal unless plainly not.
        self._gaps = mixtures.hypotheses(len(units), gap if vertices.dense else gap / 100, 2.0)
        means, deviations = self.guesses.copy(), units.copy()
        means[:, 0], deviations[:, 0] = self.level, unit
        return means, deviations

    def tilt(self, likelihood: Floats) -> tuple[Floats, Floats]:
        """Each weight's mean and variance, given its likelihood's precision and shift."""
        self._common_level(likelihood[0, :, 0], likelihood[1, :, 0])
        parts = np.empty((3, *self.guesses.shape, len(SCALES)))
        mixtures.weigh(likelihood, self._priors, parts)
        evidence, means, variances = parts
        chances = SPIKE + self._chances[:, :, None] * (SLAB - SPIKE)
        if len(chances) > 1:
            chances[:, 0] = gaps = mixtures.learned(evidence[:, 0], self._gaps)
            self._gap = _GAP_UNIT * self._unit * math.sqrt(gaps @ SCALES**2)
        for group, candidates in self._groups:
            chances[group] = mixtures.learned(evidence[group], candidates)
        totals = np.vecdot(chances, evidence)
        chances *= evidence
        mean = np.vecdot(chances, means) / totals
        means -= mean[:, :, None]
        self._likelihood, self._real = likelihood, 1 - chances[:, :, 0] / totals
        return mean, np.vecdot(chances, variances + means * means) / totals

    def judge_picks(self) -> Bools:
        """Learn from the last refit how good picks are. Returns the refuted ones, now forgotten."""
        (precision, shift), signs = self._likelihood, np.sign(self.guesses)
        picked, self._age = signs * signs, self._age + 1
        information = float(np.vdot(precision, picked)) + 1e-300
        size = (float(np.vdot(shift, signs)) + 1.5 * math.sqrt(information)) / information
        self.pick_size = size * self._vertices.size / self._unit
        rate = (float(np.vdot(self._real, picked)) + 2 * PICK_CHANCE) / (self._tried + 2)
        self.chance = rate / (1 + self._tuning.pick_decay * self._age)
        refuted: Bools = self._real < _LEAST_CHANCE * picked - 1e-9
        self.guesses[refuted] = self._chances[refuted] = 0
        return refuted

    def _common_level(self, precision: Floats, shift: Floats) -> None:
        """Each arm's intercept is drawn to the common one, as the other arms tell it."""
        ratio, prior = 1 / (1 + precision * self._gap**2), (2 * self._unit) ** -2
        precision, shift = precision * ratio, shift * ratio
        self._priors[1, :, 0] = variance = 1 / (precision.sum() - precision + prior)
        self._priors[0, :, 0] = (shift.sum() - shift + self.level * prior) * variance
