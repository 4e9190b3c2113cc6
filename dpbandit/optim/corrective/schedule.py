"""Who pays for what. The plan depends on the public problem and the budget, never on data."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.privacy import Budget, Charge, median, moments, votes
from dpbandit.privacy.composition import choice_range
from dpbandit.problem import Problem

Search = Literal["coordinates", "directions", "none"]

LOCATION, SPREAD, FEATURES, FIT = range(4)
_MEDIANS = ("median reward", "median reward deviation", "median feature size")
_FEW_COORDINATES = 8  # fitting them all is cheaper than choosing
_MOST_COORDINATES = 256  # that are fitted all at once, at a cost of their square a round
_MOST_PICKS = 5


class Stage(NamedTuple):
    """A run of rounds that ends in a release. Each user is in one stage."""

    task: int
    rounds: range
    noise: float = 0.0  # the Gumbel scale of the median or of each pick
    picks: int = 0
    next_picks: int = 0
    mu: float = 0.0  # of all the Gaussian releases together

    def charges(self) -> Iterator[Charge]:
        def choices(name: str, span: float, uses: int) -> Charge:
            return Charge(
                name=name,
                noise="gumbel",
                sensitivity=span,
                scale=self.noise,
                rounds=self.rounds,
                uses=uses,
            )

        if self.task != FIT:
            yield choices(_MEDIANS[self.task], median.SPAN, 1)
            return
        if self.picks:
            yield choices("new vertices", votes.SPAN, self.picks)
        yield Charge(
            name="fit",
            noise="gaussian",
            sensitivity=moments.SENSITIVITY,
            scale=moments.SENSITIVITY / self.mu,
            rounds=self.rounds,
        )
        if self.next_picks:
            yield choices("the next epoch's vertices", TUNING.carry * votes.SPAN, self.next_picks)


def search_for(dim: int, p: float) -> Search:
    """How new vertices are found: by a noisy choice, by a noisy gradient, or all are in at once."""
    nearly_l1 = dim ** (1 - 1 / p) < 2
    if dim > _MOST_COORDINATES:
        return "coordinates" if p < 2 else "directions"
    return "coordinates" if nearly_l1 and dim > _FEW_COORDINATES else "none"


def plan(problem: Problem, budget: Budget, search: Search) -> list[Stage]:
    stages = list(_warm_up(problem.link, budget))
    stages += _epochs(problem, budget, search, stages[-1].rounds.stop)
    return [stage for stage in stages if stage.rounds.stop <= problem.horizon]


def _warm_up(link: str, budget: Budget) -> Iterator[Stage]:
    """Medians that put rewards and features on a known scale, each from users of its own."""
    tasks = {"identity": (LOCATION, SPREAD), "poisson": (LOCATION,), "logistic": ()}[link]
    users = (TUNING.location_users, TUNING.spread_users, TUNING.feature_users)
    loss_range, start = choice_range(budget, 1), 0
    for task in (*tasks, FEATURES):
        stop = start + round(users[task] / loss_range + TUNING.fewest_users)
        yield Stage(task, range(start, stop), median.SPAN / loss_range)
        start = stop


def _epochs(problem: Problem, budget: Budget, search: Search, start: int) -> Iterator[Stage]:
    ease = 1 / (1 + 10 / budget.epsilon)  # from 0 under heavy noise to 1 under none

    def stage(epoch: int, rounds: range) -> Stage:
        if search != "coordinates":
            return Stage(FIT, rounds, mu=budget.mu)
        picks, next_picks = (
            min(int(1 + TUNING.noiseless_picks * ease + TUNING.picks_rise * k), _MOST_PICKS)
            for k in (epoch, epoch + 1)
        )
        mu = budget.mu * math.sqrt(TUNING.fit_share)
        loss_range = choice_range(budget, picks, mu, (TUNING.carry,) * next_picks)
        return Stage(FIT, rounds, votes.SPAN / loss_range, picks, next_picks, mu)

    if search == "coordinates":
        chance = TUNING.against_chance * TUNING.noiseless_users**ease
        users = TUNING.against_noise * stage(0, range(0)).noise + chance
        users *= math.log(2 * problem.dim) * (TUNING.shared_users if problem.models == 1 else 1)
    else:
        users = 20 + problem.dim * (1 / (3 * budget.mu) + 1 / 2) * (
            TUNING.dense_users if search == "none" else 1
        )
    length = min(users * problem.models, problem.horizon / 4)
    epoch = 0
    while start < problem.horizon:
        stretch = 1 if epoch else TUNING.first_stretch
        stop = min(start + math.ceil(length * stretch), problem.horizon)
        yield stage(epoch, range(start, stop))
        length *= 1 + TUNING.growth + TUNING.growth_rise * epoch
        start, epoch = stop, epoch + 1
