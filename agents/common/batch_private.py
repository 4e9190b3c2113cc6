"""What `batch-fw` and `fliphat` share: each epoch spends the whole budget on its own samples."""

import math

import numpy as np

from dpbandit import checks
from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import LINKS, Problem
from dpbandit.core.samples import Samples
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.ball import Ball
from dpbandit.privacy import Budget, Charge, Ledger
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms.gradients import LineSearch

from .epochs import EpochAgent, Schedule
from .opening import Opening
from .scales import Scales

_SAMPLING_NOISE = 0.1  # counts like 1 / rho, and so sets the epochs when privacy is cheap
_LOOSEST_RADIUS = 4.0  # relative to one whose predictions just reach the signal's bound
_SEARCH_CLIP = 0.8  # relative to a typical residual
_RECOVERY = 0.35  # without samples, an offset's gap to the top falls like t to this power
_RARE_INTERCEPT_SHARE = 0.5  # under a wide clip, a smaller one could not move the offsets
_OFFSET_EDGES = 12  # on each side of zero
_MOST_LEVEL_EDGES = 2000
_LENGTH_POWERS = np.arange(-10, 2)  # a search may scale a step by about 2 to these powers


class BatchPrivate(EpochAgent):
    """Takes private steps on each epoch's samples, between two private moves of the offsets.

    A subclass checks its options after this constructor, and then calls `begin`.

    Args:
        first: The first epoch's length, in units.
        difficulty: How the dimension enters `unit`, such as ln(2d) for noisy choices.

    Attributes:
        unit: The rounds it takes to tell a large entry of every model's gradient from the noise.
    """

    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        *,
        seed: Seed,
        p: float | str,
        difficulty: float,
        first: float,
        growth: float,
        intercept_share: float,
        search_share: float,
    ) -> None:
        self.unit = problem.models * difficulty * math.sqrt(1 / budget.rho + _SAMPLING_NOISE)
        first = checks.number("first", first, above=0, most=1e12) * self.unit
        growth = checks.number("growth", growth, least=1.05, most=100)
        geometry = Geometry.of(problem)
        self._opening = Opening(problem, geometry, budget)
        schedule = Schedule(first, growth, problem.horizon, len(self._opening.rounds))
        checks.require_memory("an epoch's samples", 16 * schedule.longest * (problem.dim + 2))
        super().__init__(problem, schedule, geometry, seed=seed)
        self.privacy = self._ledger = Ledger(budget)
        self.link, self.rng = LINKS.index(problem.link), generator(seed, "privacy")
        self.ball = Ball.of(p, 1.0)
        self._intercept_share = checks.number("intercept_share", intercept_share, least=0, below=1)
        self._search_share = checks.number("search_share", search_share, least=0, below=1)

    def build(self) -> None:
        """Build the mechanism of `propose` from `scales`."""
        raise NotImplementedError

    def steps(self, users: int) -> int:
        """How many steps an epoch of that length takes."""
        raise NotImplementedError

    def propose(self, epoch: Epoch, samples: Samples) -> Floats:
        """One step's private move of the weights."""
        raise NotImplementedError

    def charges(self, mu: float, rounds: range) -> list[Charge]:
        """What one call of `propose` costs the epoch's users."""
        raise NotImplementedError

    def begin(self) -> None:
        """Book the opening; or if none is needed, every epoch."""
        self._opening.book(self._ledger)
        if not self._opening.rounds:
            self._plan(Scales.of(self.problem, self.geometry))

    def _plan(self, scales: Scales) -> None:
        """Size the ball and the mechanisms, and book every epoch's releases."""
        self.scales = scales
        # A wider clip brings more noise, which longer epochs make up for.
        stretch = min(
            scales.clip(1) / scales.residual, self.problem.horizon / 8 / self.schedule.first
        )
        self.schedule = self.schedule._replace(first=self.schedule.first * max(stretch, 1))
        self.unit *= max(stretch, 1)
        if scales.reach and self._intercept_share:
            self._intercept_share = max(self._intercept_share, _RARE_INTERCEPT_SHARE)
        loosest = _LOOSEST_RADIUS * scales.signal / self.geometry.bound
        self.ball = Ball.of(self.ball.p, max(min(scales.radius, loosest), 1e-30))
        self._offsets, self._lengths = self._offset_search(), self._length_search()
        self.build()
        self._epochs = {}
        for rounds in self.schedule.epochs():
            steps = self.steps(len(rounds))
            share, search = (1 - self._intercept_share) / steps, self._search_share
            offsets = self._offsets.charges(math.sqrt(self._intercept_share / 2), rounds)
            step = self.charges(math.sqrt(share * (1 - search)), rounds)
            step += self._lengths.charges(math.sqrt(share * search), rounds)
            self._epochs[rounds.start] = self._ledger.book(offsets + steps * step + offsets)

    def refit(self, samples: Samples) -> None:
        weights, offsets = self.weights, self.offsets
        if samples.start in self._opening.rounds:
            self.geometry, scales = self._opening.release(samples, self.rng)
            self._plan(scales)
            offsets += scales.centre * (self.problem.link == "identity")
            return
        epoch = self._epochs.pop(samples.start)
        if self._intercept_share and samples.start == 0:
            # Pooled, the arms find a far level surely, and none is left behind and out of play.
            pooled = samples._replace(arms=np.zeros_like(samples.arms))
            offsets += self._level_search().release(epoch, pooled, weights[:1], offsets[:1])
        elif self._intercept_share:
            # An arm that noise has pushed out of play gets no samples, so it drifts back.
            offsets += (1 - self.schedule.growth**-_RECOVERY) * (offsets.max() - offsets)
            offsets += self._offsets.release(epoch, samples, weights, offsets)
        for _ in range(self.steps(len(samples.arms))):
            move = self.propose(epoch, samples)
            if self._search_share:
                move *= self._lengths.release(epoch, samples, weights, offsets, move)[:, None]
            weights[:] = self.ball.shrink(weights + move)
        if self._intercept_share:
            offsets += self._offsets.release(epoch, samples, weights, offsets)

    def _offset_range(self) -> tuple[float, float]:
        """The smallest move worth making, and the largest that may be needed."""
        widest = self.problem.reward_bound if self.problem.link == "identity" else 4.0
        if self._opening.rounds and self.problem.link == "identity":  # the level is known
            widest = max(8 * self.scales.residual, self.scales.reach / 4)
        return min(0.16 * self.scales.residual / self.scales.slope, widest / 16), widest

    def _level_search(self) -> LineSearch:
        """The first move, on an even grid, since a level is needed as finely far out as near 0."""
        finest, widest = self._offset_range()
        count = min(math.ceil(widest / (2 * finest)), _MOST_LEVEL_EDGES)
        sizes, moves = np.linspace(finest, widest, count), np.arange(1 - count, count) != 0
        return self._search("offsets", np.r_[-sizes[::-1], sizes], -math.log(2 * count) * moves)

    def _offset_search(self) -> LineSearch:
        """Moves on a geometric grid, with a prior that favours none, and then the small ones."""
        sizes = np.geomspace(*self._offset_range(), _OFFSET_EDGES)
        ranks = np.abs(np.arange(1 - _OFFSET_EDGES, _OFFSET_EDGES))
        return self._search("offsets", np.r_[-sizes[::-1], sizes], -5 * (ranks > 0) - 0.3 * ranks)

    def _length_search(self) -> LineSearch:
        """Factors on a step, with a prior that favours leaving it as it is."""
        ranks = np.abs(_LENGTH_POWERS)
        edges = np.r_[0, 4 / 3 * 2.0**_LENGTH_POWERS]
        return self._search("step length", edges, -1.5 * (ranks > 0) - 0.6 * ranks)

    def _search(self, name: str, edges: Floats, prior: Floats) -> LineSearch:
        return LineSearch(name, self.link, self.scales.clip(_SEARCH_CLIP), self.rng, edges, prior)
