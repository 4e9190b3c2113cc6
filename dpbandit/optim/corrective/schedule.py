"""Who pays for what. The plan depends on the public problem and the budget, never on data."""

import itertools
import math
from typing import Literal, NamedTuple

from dpbandit.core.problem import Problem
from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.privacy import Budget, Charge
from dpbandit.privacy.accounting.charge import Noise
from dpbandit.privacy.accounting.composition import choice_range
from dpbandit.privacy.mechanisms import median, votes
from dpbandit.privacy.mechanisms.moments import SENSITIVITY

Search = Literal["coordinates", "directions", "none"]

LOCATE, SURVEY, FIT = range(3)  # the warm-up, the first epoch, and the later ones
_FEW_COORDINATES = 8  # fitting them all is cheaper than choosing
_MOST_COORDINATES = 256  # that are fitted all at once, at a cost of their square a round


class Stage(NamedTuple):
    """A run of rounds that ends in a release. Each user is in one stage."""

    task: int
    rounds: range
    medians: int = 0
    median_noise: float = 0.0  # a Gumbel scale
    picks: int = 0
    next_picks: int = 0
    pick_noise: float = 0.0
    mu: float = 0.0  # of all the Gaussian releases together

    def charges(self) -> list[Charge]:
        carried = TUNING.carry * votes.SPAN
        parts: list[tuple[str, Noise, float, float, int]] = [
            ("new vertices", "gumbel", votes.SPAN, self.pick_noise, self.picks),
            ("fit", "gaussian", SENSITIVITY, SENSITIVITY / (self.mu or 1), int(self.mu > 0)),
            ("medians", "gumbel", median.SPAN, self.median_noise, self.medians),
            ("the next epoch's vertices", "gumbel", carried, self.pick_noise, self.next_picks),
        ]
        return [
            Charge(
                name=name, noise=noise, sensitivity=span, scale=scale, rounds=self.rounds, uses=n
            )
            for name, noise, span, scale, n in parts
            if n
        ]


def search_for(dim: int, p: float) -> Search:
    """How new vertices are found: by a noisy choice, by a noisy gradient, or all are in at once."""
    nearly_l1 = dim ** (1 - 1 / p) < 2
    if dim > _MOST_COORDINATES:
        return "coordinates" if p < 2 else "directions"
    return "coordinates" if nearly_l1 and dim > _FEW_COORDINATES else "none"


def plan(problem: Problem, budget: Budget, search: Search) -> list[Stage]:
    stages = []
    if problem.link != "logistic":
        loss_range = choice_range(budget, 1)
        users = round(TUNING.location_users / loss_range + TUNING.fewest_users)
        stages.append(Stage(LOCATE, range(users), 1, median.SPAN / loss_range))
    start = stages[0].rounds.stop if stages else 0
    medians = 2 if problem.link == "identity" else 1  # the features' size, and the rewards' spread
    epochs = (
        _Picking(problem, budget) if search == "coordinates" else _Dense(problem, budget, search)
    )
    stages.append(epochs.survey(start, medians))
    length = epochs.length
    for epoch in itertools.count(1):
        start = stages[-1].rounds.stop
        if start >= problem.horizon:
            break
        stages.append(
            epochs.fit(epoch, range(start, min(start + math.ceil(length), problem.horizon)))
        )
        length *= 1 + min(TUNING.growth + TUNING.growth_rise * epoch, TUNING.most_growth)
    return [stage for stage in stages if stage.rounds.stop <= problem.horizon]


class _Picking:
    """Epochs that spend most of the budget on choosing coordinates."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._budget = budget
        self._ease = 1 / (1 + 3 / budget.mu)  # from 0 under heavy noise to 1 under none
        self._usual_noise = self.fit(1, range(0)).pick_noise
        chance = TUNING.against_chance * TUNING.noiseless_users**self._ease
        users = (TUNING.against_noise * self._usual_noise + chance) * math.log(2 * problem.dim)
        self.length = min(users * problem.models, problem.horizon / 4)

    def survey(self, start: int, medians: int) -> Stage:
        users = math.ceil(TUNING.first_stretch * self.length)
        # The medians pool all arms' users, and so need only a small part of a pick's range.
        weight = TUNING.survey_users * self._usual_noise / (votes.SPAN * users)
        weight = min(max(round(weight, 2), 0.05), 1)
        stage = self._stage(
            0, range(start, start + users), TUNING.survey_share, (weight,) * medians
        )
        median_noise = stage.pick_noise / votes.SPAN * median.SPAN / weight
        # A missed median spoils the whole run, so a short epoch is lengthened for them.
        users = max(users, math.ceil(TUNING.fewest_survey_users * median_noise / median.SPAN))
        rounds = range(start, start + users)
        return stage._replace(
            task=SURVEY, rounds=rounds, medians=medians, median_noise=median_noise
        )

    def fit(self, epoch: int, rounds: range) -> Stage:
        share = min(TUNING.fit_share + TUNING.fit_share_rise * epoch, TUNING.most_fit_share)
        return self._stage(epoch, rounds, max(round(share, 1), 0.1), ())  # few to calibrate

    def _stage(self, epoch: int, rounds: range, share: float, others: tuple[float, ...]) -> Stage:
        picks, next_picks = self._picks(epoch), self._picks(epoch + 1)
        mu = self._budget.mu * math.sqrt(share)
        loss_range = choice_range(self._budget, picks, mu, others + (TUNING.carry,) * next_picks)
        return Stage(FIT, rounds, 0, 0.0, picks, next_picks, votes.SPAN / loss_range, mu)

    def _picks(self, epoch: int) -> int:
        more = min(TUNING.picks_rise * epoch, TUNING.most_more_picks)
        return int(1 + TUNING.noiseless_picks * self._ease + more)


class _Dense:
    """Epochs whose whole budget goes to Gaussian releases."""

    def __init__(self, problem: Problem, budget: Budget, search: Search) -> None:
        self._budget = budget
        stretch = TUNING.dense_users if search == "none" else 1
        users = 20 + stretch * problem.dim * (1 / (3 * budget.mu) + 1 / 2)
        self.length = min(users * problem.models, problem.horizon / 8)

    def survey(self, start: int, medians: int) -> Stage:
        mu = self._budget.mu * math.sqrt(1 / 2)
        loss_range = choice_range(self._budget, 0, mu, (1.0,) * medians)  # they follow the fit
        users = max(TUNING.survey_users / loss_range + 3 * TUNING.fewest_users, self.length / 6)
        rounds = range(start, start + round(users))
        return Stage(SURVEY, rounds, medians, median.SPAN / loss_range, mu=mu)

    def fit(self, epoch: int, rounds: range) -> Stage:
        return Stage(FIT, rounds, mu=self._budget.mu)
