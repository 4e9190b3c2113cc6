"""Who pays for what. A stage's plan depends on public values and on earlier releases alone."""

import math
from typing import Literal

from dpbandit.core.problem import Problem
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.model.fit import Fit
from dpbandit.optim.corrective.model.prior import PICK_CHANCE
from dpbandit.optim.corrective.tuning import Tuning
from dpbandit.privacy import Budget, Charge
from dpbandit.privacy.mechanisms.gaussian import GaussianSum
from dpbandit.privacy.mechanisms.median import median_charge
from dpbandit.privacy.mechanisms.moments import Moments
from dpbandit.privacy.mechanisms.survey import Survey
from dpbandit.privacy.mechanisms.votes import Votes

Oracle = Literal["coordinates", "directions", "none"]

# The ledger's names for the releases.
LEVEL, SURVEY, MOMENTS = "median reward", "survey of the features", "moments"
PICKS, DIRECTIONS = "new vertices", "new directions"

MOST_COORDINATES = 256  # that are fitted all at once, at a cost of their square a round
_MOST_FLOATS = 2**23  # in all models' matrices of one kind
_FEWEST_EPOCHS = 12
_SURVEYS, _SURVEY_SHARE = (0, 1, 3, 7, 15), 0.03  # the epochs that check the features, and how


class Schedule:
    """Each stage's rounds and charges. The ledger scales their noise to the budget.

    Attributes:
        noise: On one sum that has the whole budget, in users.
    """

    def __init__(
        self, problem: Problem, budget: Budget, tuning: Tuning, p: float, memory: float
    ) -> None:
        self._problem, self._budget, self._tuning, self._p = problem, budget, tuning, p
        self.noise, self._memory = 2 / budget.mu, memory
        self._candidates = problem.dim + problem.shared * problem.arms
        users = tuning.noise_users * self.noise + tuning.chance_users
        self._pick_users = max(users * math.log(2 * self._candidates), 1)
        # Carrying pays only against privacy noise.
        self._carry, self._vote_carry = (
            round(carry / (1 + budget.mu**2), 2) for carry in (tuning.carry, tuning.vote_carry)
        )
        self.restart()

    def restart(self) -> None:
        self._users, self._picks = self._pick_users, self._count_picks(self._pick_users)

    @property
    def growth(self) -> float:
        """How many times longer than at first the epochs are."""
        return max(self._users / self._pick_users, 1)

    def warm_up(self, start: int, attempt: int) -> list[Charge]:
        users = min(attempt, 2) * self._tuning.warm_up / self._budget.pure + 3
        return [median_charge(LEVEL, 1.0, self._rounds(start, min(users, 1e6)))]

    def survey(self, start: int) -> list[Charge]:
        users = (self.noise + 1) * max(10, 3 * math.sqrt(self._problem.dim))
        return [Survey.charge(SURVEY, 1.0, self._rounds(start, users))]

    def wants_all(self, fit: Fit, features: Features) -> bool:
        """Whether one Gaussian release of every coordinate now beats picking among them."""
        problem, tuning = self._problem, self._tuning
        few = max(min(tuning.dense_features * math.cbrt(self._budget.mu), MOST_COORDINATES), 8)
        if problem.models * min(self._candidates, MOST_COORDINATES) ** 2 > _MOST_FLOATS:
            return False
        low_rank = features.covariance is not None and features.rank() <= 3 * few
        if self._candidates > MOST_COORDINATES:  # then only the leading components can be
            return low_rank and not fit.epochs and problem.dim > MOST_COORDINATES
        nearly_l1 = problem.dim ** (1 - 1 / self._p) < 2
        sparse_rows = features.sparse_rows and features.support <= few
        small = problem.dim <= few * (3 if problem.shared else 1)
        return small or low_rank or sparse_rows or self._picks_fail(fit) or not nearly_l1

    def begin_dense(self) -> None:
        """Set the length of a first epoch that has every coordinate."""
        dim = min(self._problem.dim, MOST_COORDINATES)
        self._users = self._tuning.dense_users * self.noise + 0.3 * dim + 3

    def epoch(self, start: int, fit: Fit, features: Features, spare: float) -> list[Charge]:
        """The next epoch's charges, whose shares of the budget add up to 1 - `spare`."""
        oracle, tuning = self._oracle(fit), self._tuning
        rounds = self._rounds(start, self._length(oracle, fit, features))
        failing = 1.0 if fit.vertices.dense else (1 - min(fit.prior.chance / PICK_CHANCE, 1)) ** 2
        self._users *= 1 + tuning.pick_growth + (tuning.growth - tuning.pick_growth) * failing

        # The shares take few values, since each plan is calibrated once.
        survey = self._survey_share(len(rounds), fit, features)
        search = (1 - survey) * tuning.pick_share * (1 - round(2.5 * failing) / 4)
        search *= {"coordinates": 1.0, "directions": 0.7, "none": 0.0}[oracle]

        def mu(share: float) -> float:
            return math.sqrt((1 - spare) * max(share, 1e-4))

        charges = [Moments.charge(MOMENTS, mu(1 - search - survey), rounds, self._carry)]
        if survey:
            charges.append(Survey.charge(SURVEY, mu(survey), rounds))
        if oracle == "directions":
            charges.append(GaussianSum.empty(0, 0).charge(DIRECTIONS, mu(search), rounds))
        if oracle == "coordinates":
            picks, self._picks = self._picks, self._count_picks(self._users)
            carried = self._vote_carry, self._picks
            charges.append(Votes.charge(PICKS, mu(search), rounds, picks, *carried))
        return charges

    def _length(self, oracle: Oracle, fit: Fit, features: Features) -> float:
        problem, users = self._problem, self._users
        if fit.vertices.dense:
            users *= features.spikiness
        elif oracle == "directions":
            users = max(users, (self.noise + 1) * problem.dim / 3)
        elif not fit.epochs:
            users *= self._tuning.first_stretch
        users *= 1 if problem.link == "identity" else self._tuning.link_stretch
        # Epochs are cut so that a change is noticed, but not below what a small budget needs.
        needed = min(
            2
            * self._tuning.noise_users
            * self.noise
            * math.log(2 * self._candidates)
            * problem.models,
            problem.horizon / 4,
        )
        longest = max(
            min(self._memory / 7, problem.horizon / _FEWEST_EPOCHS), needed, problem.models
        )
        return min(users * problem.models, longest)

    def _survey_share(self, rounds: int, fit: Fit, features: Features) -> float:
        if features.covariance is not None:  # then only the rows' support is unknown
            return _SURVEY_SHARE * (fit.epochs < 2 and not fit.vertices.dense)
        needed = (5 * self.noise / rounds) ** 2  # to see rows that all point one way
        share = min(
            _SURVEY_SHARE * max(round(needed / _SURVEY_SHARE), 1), 0.2 if fit.epochs > 1 else 0.06
        )
        return share * (fit.epochs in _SURVEYS)

    def _oracle(self, fit: Fit) -> Oracle:
        if fit.vertices.dense:
            return "none"
        # A direction has noise on every coordinate, so it needs users in proportion to them.
        long = self._users > self.noise * self._problem.dim / 4
        if self._p >= 2 or (long and self._picks_fail(fit) and fit.epochs % 2):
            return "directions"
        finished = fit.prior.chance < 0.15 and not fit.unexplained
        return "none" if finished and fit.epochs % 3 else "coordinates"

    def _picks_fail(self, fit: Fit) -> bool:
        """Whether picks leave much unexplained: the parameter is dense, or the noise is high."""
        small = fit.epochs > 1 and fit.prior.pick_size < self._tuning.weak_weight
        long = fit.users > self._tuning.patience * max(self.noise, 1) * self._problem.dim
        return (small or long) and fit.unexplained

    def _count_picks(self, users: float) -> int:
        more = math.log2(max(users / self._pick_users, 1)) / 2
        return int(min(1 + more + 4 / (1 + 1.5 * self.noise), 6, self._candidates))

    def _rounds(self, start: int, users: float) -> range:
        """A stage that would leave only a few rounds takes them too."""
        horizon, stop = self._problem.horizon, start + int(users) + 1
        return range(start, stop if stop + users / 3 < horizon else horizon)
