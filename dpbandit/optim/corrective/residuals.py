"""The residuals' spread, followed from the released slack, and what it says of the loss."""

import math

import numpy as np

from dpbandit import links
from dpbandit.arrays import Floats
from dpbandit.optim.corrective.rounds import POISSON_FLOOR
from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.privacy.moments import SLACK_OFFSET

# For a standard normal residual and each clip: the chance of lying inside, and the mean slack.
_CLIPS = np.geomspace(0.02, 30, 200)
_INSIDE = np.array([math.erf(clip / math.sqrt(2)) for clip in _CLIPS])
_SLACK = _INSIDE + 2 * np.expm1(-(_CLIPS**2) / 2) / (math.sqrt(2 * math.pi) * _CLIPS)
_SLACK_VARIANCE = 0.12  # of one user's
_LOGISTIC_SLACK, _LOGISTIC_SLACK_VARIANCE = 0.3, 0.1  # before any is seen
_LOGISTIC_NOISE = 2.0  # about the logistic distribution's standard deviation
_NORMAL_SPREAD = 1.48  # a normal deviation, over the median absolute one
_LEAST_SPREAD = 1e-60


class Residuals:
    """One spread for all arms. Poisson residuals are relative to the root of their variance."""

    def __init__(self, link: int) -> None:
        self.link = link
        self.spread = 1.3
        self.clip = 1.0
        self.slack = _LOGISTIC_SLACK

    def begin(self, median_distance: float) -> None:
        """Start from an epoch in which only the residuals' signs were taken in."""
        self.spread = _NORMAL_SPREAD * median_distance
        self.clip = self.spread * _CLIPS[0]

    def choose_clip(self, users: float, mu: float) -> float:
        """Narrow while privacy noise outweighs sampling noise, and wider as that turns."""
        width = min(TUNING.clip * (users * mu**2 / 4) ** TUNING.clip_rise, TUNING.widest_clip)
        self.clip = max(self.spread * width, 1.0 if self.link == links.POISSON else 0.0)
        return self.clip

    def observe(self, slack: Floats, users: int, noise: float) -> None:
        """Take in each arm's released slack, whose noise has deviation `noise`."""
        seen = SLACK_OFFSET + slack.sum() / users
        variance = len(slack) * (noise / users) ** 2 + _SLACK_VARIANCE / users
        if self.link == links.LOGISTIC:
            trust = _LOGISTIC_SLACK_VARIANCE / (_LOGISTIC_SLACK_VARIANCE + variance)
            self.slack = min(max(_LOGISTIC_SLACK + trust * (seen - _LOGISTIC_SLACK), 0), 0.85)
            return
        width = self.clip / self.spread
        expected, wider = np.interp([width, width * math.exp(0.1)], _CLIPS, _SLACK)
        seen_width = np.interp(min(max(seen, expected / 3), (1 + expected) / 2), _SLACK, _CLIPS)
        signal = (TUNING.spread_drift * (wider - expected) / 0.1) ** 2
        self.spread *= (width / seen_width) ** (signal / (signal + variance))
        self.spread = max(self.spread, _LEAST_SPREAD)
        self.slack = float(np.interp(self.clip / self.spread, _CLIPS, _SLACK))

    def slope(self, intercepts: Floats) -> Floats:
        """For each arm, how fast the mean clipped residual falls as the prediction rises."""
        if self.link == links.LOGISTIC:
            return np.full(len(intercepts), (1 - self.slack) / 2)
        inside = float(np.interp(self.clip / self.spread, _CLIPS, _INSIDE))
        return inside / self.clip * self._stretch(intercepts)

    def mean_square(self) -> float:
        """Roughly, of the clipped residuals."""
        return max(1 - 1.25 * self.slack, 0.05)

    def noise(self, intercepts: Floats) -> Floats:
        """For each arm, the spread in the units of a prediction."""
        spread = _LOGISTIC_NOISE if self.link == links.LOGISTIC else self.spread
        return spread / self._stretch(intercepts)

    def _stretch(self, intercepts: Floats) -> Floats:
        if self.link != links.POISSON:
            return np.ones(len(intercepts))
        means = np.exp(np.clip(intercepts, -5, 50))
        stretch: Floats = means / np.sqrt(means + POISSON_FLOOR)
        return stretch
