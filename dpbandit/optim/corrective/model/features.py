"""The features' centre, size and shape: from public facts, and then from released surveys."""

import math

import numpy as np

from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.tuning import EVIDENCE
from dpbandit.privacy.mechanisms.survey import DIRECTION_WEIGHT, LENGTH_WEIGHT, REACH, NoisySurvey

_OCTAVES = np.arange(-REACH, REACH, 0.125)  # that the size may be off by
_SHARES = (_OCTAVES % 1) ** 2 + (1 - _OCTAVES % 1) ** 2  # the square of one row's two counts
_MOST_MOVES = 6  # each gains a digit; rows that are mostly equal would draw the centre for ever


class Features:
    """Standard features are (x - centre) * factor.

    Attributes:
        size: Their root mean square.
        covariance: Theirs, if it is public.
        support: About how many of them a row's length is spread over.
    """

    def __init__(self, problem: Problem) -> None:
        geometry = Geometry.of(problem)
        self.centre, self.factor = geometry.centre, geometry.factor / geometry.typical
        self.size, self.support = 1.0, float(problem.dim)
        self.covariance: Floats | None = None
        self._deviation, self._moves = 1.0, 0  # the first is the size's, in octaves
        if problem.feature_covariance is not None and problem.feature_covariance.any():
            self._standardise(problem.feature_covariance * np.outer(self.factor, self.factor))

    def _standardise(self, covariance: Floats) -> None:
        """Only in part: a feature that barely varies in the public rows is seldom important."""
        variances = covariance.diagonal() + 1e-3 * covariance.diagonal().mean()
        stretch = variances ** (-1 / 3)
        stretch /= math.sqrt(np.mean(variances * stretch**2))
        self.factor, self.covariance = (
            self.factor * stretch,
            covariance * np.outer(stretch, stretch),
        )

    @property
    def spikiness(self) -> float:
        """1 for ordinary rows, and more for those that are mostly 0."""
        return float((len(self.centre) / self.support) ** (1 / 3))

    @property
    def sparse_rows(self) -> bool:
        return self.support <= len(self.centre) / 4

    def rank(self) -> float:
        """The covariance's effective rank, or the dimension if that is unknown."""
        if self.covariance is None:
            return len(self.centre)
        return float(self.covariance.trace() ** 2 / np.sum(self.covariance**2))

    def observe(self, survey: NoisySurvey, users: int, tolerance: float) -> bool:
        """Take in a survey, and say whether the centre has moved.

        It takes a step of Weiszfeld's method for the geometric median, if the offset makes up more
        than `tolerance` of a row's squared length.
        """
        dim = len(self.centre)
        variance = 2 * (survey.noise / DIRECTION_WEIGHT / users) ** 2  # of a sum of two entries
        sizes = (survey.positive.sum() + survey.negative.sum()) / users
        sizes = max(sizes + 2 * math.sqrt(dim * variance), 1)
        self.support = min(self.support, sizes**2 * math.pi / 2)  # as if the entries were normal
        if self.covariance is not None:
            return False
        self.size *= 2 ** self._octaves(survey, users)
        pull = _believed((survey.positive - survey.negative) / users, variance + 1 / (dim * users))
        share = float(pull @ pull)
        if share < tolerance or self._moves == _MOST_MOVES:
            return False
        shift = pull / math.sqrt(max(share, 1)) * self.size * math.sqrt(dim)
        self.centre = self.centre + shift / self.factor
        self.size *= math.sqrt(max(1 - share, 0.05))
        self._deviation, self._moves = 2.0, self._moves + 1
        return True

    def _octaves(self, survey: NoisySurvey, users: int) -> float:
        """The posterior mean of the size's error."""
        counts = np.interp(_OCTAVES + REACH, np.arange(len(survey.lengths)), survey.lengths)
        variance = (survey.noise / LENGTH_WEIGHT) ** 2 + users / 4
        logs = users * (counts - users * _SHARES / 2) / variance
        near = np.exp(-((_OCTAVES / self._deviation) ** 2) / 2) / self._deviation
        logs += np.log(near + 0.01 / (4 + _OCTAVES**2))
        chances = np.exp(logs - logs.max())
        chances /= chances.sum()
        mean = float(chances @ _OCTAVES)
        self._deviation = max(math.sqrt(chances @ (_OCTAVES - mean) ** 2), 0.2)
        return mean


def _believed(vector: Floats, variance: float) -> Floats:
    """James-Stein shrinkage. What all entries share is judged apart, as it is far better known."""
    dim, common = len(vector), vector.mean()
    rest, believed = vector - common, np.zeros(len(vector))
    if dim * common**2 > (EVIDENCE - 0.5) ** 2 * variance:
        believed += common - variance / (dim * common)
    excess = rest @ rest - (dim - 1) * variance
    if excess > EVIDENCE * variance * math.sqrt(2 * dim):
        believed += rest * excess / (rest @ rest)
    return believed
