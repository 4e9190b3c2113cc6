"""Each arm's residuals: their spread, their rare large values, and so the clip."""

import math

import numpy as np

from dpbandit.core import links
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.rounds import POISSON_FLOOR
from dpbandit.optim.corrective.tuning import EVIDENCE, Tuning
from dpbandit.privacy.mechanisms import moments
from dpbandit.privacy.mechanisms.moments import BINS, NoisyMoments

# For a standard normal residual and each clip: the chance of lying inside, and the mean of |u|.
_CLIPS = np.geomspace(1e-3, 1e3, 400)
_INSIDE = np.array([math.erf(clip / math.sqrt(2)) for clip in _CLIPS])
_SQUARES = (
    1 - _INSIDE + (_INSIDE - _CLIPS * np.exp(-(_CLIPS**2) / 2) * math.sqrt(2 / math.pi)) / _CLIPS**2
)
_SIZES = 1 - _INSIDE - 2 * np.expm1(-(_CLIPS**2) / 2) / (math.sqrt(2 * math.pi) * _CLIPS)
_OCTAVES = np.arange(-4, 2.1, 0.2)  # that a spread may move by in one epoch
_DRIFT = 0.2  # and the number that it is expected to
FIRST_SPREAD = 0.4  # of the declared bound: the guess at the spread
_WIDEST = 10.0  # clip, in spreads; what lies beyond is followed as outliers
_FAR = 8.0  # in first spreads: nearer outliers may come from a change of the parameters
_FLOOR = 0.25  # of the first spread


class Residuals:
    """The mean of the clipped residuals' size gives the spread, and the outliers' bins the tail.

    Attributes:
        first: The spread before anything was explained. It is the unit of the priors.
        spread: Each arm's present one, with its tail.
        tail: Each arm's largest residual that is frequent enough to matter, or 0.
        limits: For the coming epoch, each arm's clip and least outlier.
        size: The last epoch's mean of the clipped residuals' size.
    """

    def __init__(self, problem: Problem, tuning: Tuning) -> None:
        self._link, self._tuning, models = links.of(problem).code, tuning, problem.models
        identity = self._link == links.IDENTITY
        self._bound = problem.reward_bound if identity else 2.0
        self.edges = self._bound * 2.0 ** np.arange(-BINS // 2, BINS // 2)  # the bins' lower ones
        self._evidence = np.where(self.edges <= 2 * self._bound, EVIDENCE - 0.5, EVIDENCE + 1)
        self._reaches = np.where(self.edges == self._bound, 1.3, 2) * self.edges  # of each bin
        self.first = FIRST_SPREAD * self._bound
        self._per_spread = 0.5 if self._link == links.POISSON else 1.0  # of a prediction
        self.tail, self._tail_variance = np.zeros((2, models))
        self._outliers = np.zeros((3, models, BINS))  # weighted counts; their weights; variances
        self._declared, self._epochs = problem.declares("reward_bound"), 0
        self.restart()

    def restart(self) -> None:
        """Doubt the spread as at first. Only far tails stay."""
        self._bulk = self._firsts = np.full(len(self.tail), self.first)
        self.spread: Floats = np.maximum(self._bulk, np.sqrt(self._tail_variance))
        self.size = np.full(len(self.tail), 0.6)
        self.guess, far = self.first, self.tail > _FAR * self.first
        self.tail, self._tail_variance = self.tail * far, self._tail_variance * far
        self._outliers *= far[:, None]
        self._deviation = 0.5 if self._epochs > 3 else 2.5  # of the spread, in octaves
        self._epochs, self._explained, self._least = 0, 0.0, 1.0

    def unit(self) -> float:
        """The size of what there may be to explain."""
        return self._per_spread * max(self.first, math.sqrt(self._tail_variance.max()))

    def total_variance(self, explained: float) -> float:
        """The rewards' variance: as first measured, or as the fit and its residuals now add up."""
        return min(self.first**2, explained + float(self._bulk @ self._bulk) / len(self._bulk))

    def remaining(self) -> Floats:
        """The size of what each arm may still have to explain."""
        remaining: Floats = self._per_spread * np.sqrt(self._firsts * self.spread)
        return remaining

    def may_hide_a_tail(self, level: float) -> bool:
        """Whether the declared bound, if any, leaves room for rewards far beyond those seen."""
        room = not self._declared or self._bound - abs(level) > _FAR * self.first
        return self._link == links.IDENTITY and (room or bool(self.tail.any()))

    def found_far_tail(self) -> bool:
        """Whether the last epoch showed a tail that was beyond its clip."""
        return bool((self.tail > np.maximum(self.limits[:, 0], _FAR * self.first)).any())

    def relapsed(self, traffic: Floats) -> bool:
        """Whether residuals that had become small are about as large as at first."""
        self._least = min(self._least, float(traffic @ (self.spread / self._firsts)))
        return self._least < 0.45 and float(traffic @ (self._bulk / self._firsts)) > 0.8

    def validity(self) -> Floats:
        """How much to keep of what was learned, which a clip that was far too narrow has biased."""
        needed = np.maximum(self.tail, 0.4 * self.spread)
        kept: Floats = np.minimum(1.5 * self.limits[:, 0] / needed, 1) ** 3
        return kept

    def choose_clip(self, precision: Floats, spikiness: float, levels: Floats) -> None:
        """Narrow while privacy noise outweighs sampling noise, and wider as that turns.

        `precision` is the ratio of the second to the first. A feature that is mostly 0 leaves
        residuals that are `spikiness` times the usual size when it is not.
        """
        width = np.hypot(self._tuning.clip * spikiness, self._tuning.clip_rise * precision)
        clip = np.maximum(self.spread * np.minimum(width, _WIDEST), self.tail)
        if self._link == links.POISSON:  # one more count is never an outlier
            clip = np.maximum(clip, 1.2 / np.sqrt(np.exp(levels.clip(-30, 30)) + POISSON_FLOOR))
        least = np.maximum(clip, self.spread * (EVIDENCE if self._epochs else 1.3))
        edge = self.edges[np.searchsorted(self.edges[:-1], least / math.sqrt(2))]
        self.limits = np.array([clip, edge]).T.copy()

    def observe(self, released: NoisyMoments, users: Floats, width: Floats) -> None:
        """Take in an epoch in which each arm had `width` coordinates in doubt."""
        size = moments.SLACK_OFFSET - released.slack / users
        variance = (released.noise / moments.SLACK_WEIGHT / users) ** 2 + 0.1 / users + 0.025**2
        if self._link == links.LOGISTIC:
            self.size = self.size + (size.clip(0.02, 1) - self.size) / (1 + 50 * variance)
            return
        self.size = np.minimum(np.maximum(size, 0), 1)
        self._follow_bulk(size, variance)
        self._follow_outliers(released, users, width)
        self._epochs += 1
        if self._epochs <= 3:  # one epoch says too little
            totals = self._bulk * math.sqrt(
                1 + self._explained * users.sum() / (users @ self._bulk**2)
            )
            self._firsts = totals if self._epochs == 1 else np.sqrt(self._firsts * totals)
            self.first = math.sqrt(self._firsts @ self._firsts / len(users))
        self.explain(self._explained)

    def explain(self, variance: float) -> None:
        """Set the spread, which cannot fall by more than the fit explains.

        Without that limit it would shrink onto any one value that most rewards share.
        """
        self._explained = variance
        floor = max(0.9 - 1.2 * variance / self.first**2, _FLOOR) * self._firsts
        if self._link != links.LOGISTIC:
            self.spread = np.maximum(np.maximum(self._bulk, floor), np.sqrt(self._tail_variance))

    def slope(self, levels: Floats) -> Floats:
        """How fast the mean clipped residual falls as the prediction rises."""
        if self._link == links.LOGISTIC:
            return np.asarray(self.size / 2)
        clip = self.limits[:, 0]
        slope: Floats = np.interp(clip / self.spread, _CLIPS, _INSIDE) / clip
        if self._link == links.POISSON:
            slope /= 1 + POISSON_FLOOR * np.exp(-levels.clip(-3, 30))
        return slope

    def mean_square(self) -> Floats:
        """Of the clipped residuals."""
        if self._link == links.LOGISTIC:
            return self.size
        squares: Floats = np.interp(self.limits[:, 0] / self.spread, _CLIPS, _SQUARES)
        return squares

    def _follow_bulk(self, size: Floats, variance: Floats) -> None:
        """A Bayesian filter on a grid: for the arms' common change, and then for each one's own."""
        widths = (self.limits[:, 0] / self._bulk)[:, None] * 2**-_OCTAVES
        errors = np.interp(widths, _CLIPS, _SIZES) - size[:, None]
        logs = errors * errors / (-2 * variance[:, None])
        common = _posterior(logs.sum(0), _OCTAVES / math.hypot(self._deviation, _DRIFT), 0.01)
        change = common @ _OCTAVES
        self._deviation = math.sqrt(common @ (_OCTAVES - change) ** 2)
        if len(size) > 1:
            change = _posterior(logs, (_OCTAVES - change) / (_DRIFT / 2), 0.01) @ _OCTAVES
        self._bulk = np.maximum(self._bulk * 2**change, 1e-60)

    def _follow_outliers(self, released: NoisyMoments, users: Floats, width: Floats) -> None:
        """Outliers matter once clipping them would bias a gradient by more than its noise."""
        noise, in_use = released.noise / moments.OUTLIER_WEIGHT, self.edges >= self.limits[:, 1:]
        counts = released.outliers * in_use
        pooled = counts.sum(0)
        evidence = self._evidence + (1 if self._epochs else -0.5)  # the first guess is a poor one
        pooled *= pooled > evidence * noise * math.sqrt(len(users))
        if pooled.sum() > users.sum() / 6:  # too many to be rare: the spread was far too small
            spread = 1.3 * math.sqrt(pooled @ self.edges**2 / users.sum())
            self._bulk = np.maximum(self._bulk, spread)
        if not self._epochs:
            return
        weights = users[:, None]
        self._outliers[0] += weights * counts
        self._outliers[1] += weights**2
        self._outliers[2] += (weights * noise) ** 2
        self._outliers *= in_use
        sums, totals, variances = self._outliers
        far = self.edges > 2 * np.maximum(self._bulk, 0.7 * self.first)[:, None]
        believed = far & (sums > self._evidence * np.sqrt(variances))
        if believed.any():
            shares = np.where(believed, sums, 0) / (totals + 1e-9)
            beyond = shares[:, ::-1].cumsum(1)[:, ::-1] * np.maximum(weights, users.mean())
            frequent = 0.5 + 0.5 * released.noise * np.sqrt(width)
            reach = ((beyond > frequent[:, None]) * self._reaches).max(1)
            self.tail = np.maximum(self.tail, reach)
            variance = 2 * (shares @ self.edges**2) * (reach > 0)
            self._tail_variance = np.maximum(self._tail_variance, variance)


def _posterior(log_likelihood: Floats, deviations: Floats, surprise: float) -> Floats:
    """Chances along the last axis, under a normal prior with a flat part for surprises."""
    logs = log_likelihood + np.log(np.exp(deviations * deviations / -2) + surprise)
    chances = np.exp(logs - logs.max(-1, keepdims=True))
    normalised: Floats = chances / chances.sum(-1, keepdims=True)
    return normalised
