"""The residuals' spread, followed from the released slack, and what it says of the loss."""

import math

import numpy as np

from dpbandit.core import links
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.rounds import POISSON_FLOOR
from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.privacy.mechanisms.moments import SLACK_OFFSET

# For a standard normal residual and each clip: the chance of lying inside, and the mean slack.
_CLIPS = np.geomspace(0.02, 30, 200)
_INSIDE = np.array([math.erf(clip / math.sqrt(2)) for clip in _CLIPS])
_SLACK = _INSIDE + 2 * np.expm1(-(_CLIPS**2) / 2) / (math.sqrt(2 * math.pi) * _CLIPS)
_SLACK_VARIANCE = 0.12  # of one user's
_LOGISTIC_SLACK, _LOGISTIC_SLACK_DRIFT = 0.15, 0.1  # at first, and in an epoch
_NORMAL_SPREAD = 1.48  # a normal deviation, over the median absolute one
_SURPRISE = 5.0  # variances
_MOST_POISSON_NOISE = 1.5  # larger priors would reach means that are far apart
_LEAST_SPREAD = 1e-60


class Residuals:
    """A spread for each arm. Poisson residuals are relative to the root of their variance."""

    def __init__(self, link: int, models: int) -> None:
        self.link = link
        self.spread: Floats = np.full(
            models, TUNING.logistic_noise if link == links.LOGISTIC else 1.3
        )
        self.clip: Floats = np.ones(models)
        self.slack: Floats = np.full(models, _LOGISTIC_SLACK)

    def begin(self, median_distance: float) -> None:
        """Start from an epoch in which only the residuals' signs were taken in."""
        self.spread[:] = _NORMAL_SPREAD * median_distance
        self.clip = self.spread * _CLIPS[0]

    def choose_clip(self, users: float, mu: float) -> Floats:
        """Narrow while privacy noise outweighs sampling noise, and wider as that turns."""
        width = min(TUNING.clip * (users * mu**2 / 4) ** TUNING.clip_rise, TUNING.widest_clip)
        self.clip = np.maximum(self.spread * width, 1.0 if self.link == links.POISSON else 0.0)
        return self.clip

    def observe(self, slack: Floats, users: Floats, noise: float) -> None:
        """Take in each arm's released slack, whose noise has deviation `noise`."""
        seen = SLACK_OFFSET + slack / users
        variance = (noise / users) ** 2 + _SLACK_VARIANCE / users
        if self.link == links.LOGISTIC:
            change = _partly_pooled(seen - self.slack, variance, _LOGISTIC_SLACK_DRIFT)
            self.slack = np.clip(self.slack + change, 0, 0.85)
            return
        width = self.clip / self.spread
        expected, wider = np.interp([width, width * math.exp(0.1)], _CLIPS, _SLACK)
        seen_width = np.interp(np.clip(seen, expected / 3, (1 + expected) / 2), _SLACK, _CLIPS)
        log_variance = variance * (0.1 / (wider - expected + 1e-9)) ** 2
        change = _partly_pooled(np.log(width / seen_width), log_variance, TUNING.spread_drift)
        self.spread = np.maximum(self.spread * np.exp(change), _LEAST_SPREAD)
        self.slack = np.interp(self.clip / self.spread, _CLIPS, _SLACK)

    def slope(self, intercepts: Floats) -> Floats:
        """How fast the mean clipped residual falls as the prediction rises."""
        if self.link == links.LOGISTIC:
            return (1 - self.slack) / 2
        inside: Floats = np.interp(self.clip / self.spread, _CLIPS, _INSIDE)
        return inside / self.clip * self._stretch(intercepts)

    def mean_square(self) -> Floats:
        """Roughly, of the clipped residuals."""
        return np.maximum(1 - 1.25 * self.slack, 0.05)

    def noise(self, intercepts: Floats) -> Floats:
        """The spread in the units of a prediction."""
        if self.link == links.POISSON:
            noise = np.minimum(self.spread / self._stretch(intercepts), _MOST_POISSON_NOISE)
            return TUNING.poisson_noise * noise
        return self.spread

    def _stretch(self, intercepts: Floats) -> Floats | float:
        if self.link != links.POISSON:
            return 1.0
        means = np.exp(np.clip(intercepts, -2, 50))
        stretch: Floats = means / np.sqrt(means + POISSON_FLOOR)
        return stretch


def _partly_pooled(seen: Floats, variance: Floats, drift: float) -> Floats:
    """Each arm's likely change, if arms share one of deviation `drift` and each adds its own."""
    own = (TUNING.own_drift * drift) ** 2
    precision = 1 / (variance + own)
    total = precision.sum()
    mean = precision @ seen / total
    # A change that noise cannot explain is believed, however unusual.
    expected = max(drift**2, mean**2 - _SURPRISE / total)
    shared = mean * expected / (expected + 1 / total)
    change: Floats = shared + (seen - shared) * own * precision
    return change
