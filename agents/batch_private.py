"""What `batch-fw` and `fliphat` share: each epoch spends the whole budget on its own samples."""

import math

import numpy as np

from dpbandit import checks
from dpbandit.privacy import Budget, Charge, Privacy
from dpbandit.privacy.gradients import NoisyOffsets
from dpbandit.problem import LINKS, Problem
from dpbandit.samples import Samples
from dpbandit.seeding import Seed, generator

from .epochs import EpochAgent, Schedule
from .scales import Scales

_SAMPLING_NOISE = 0.1  # counts like 1 / rho, and so sets the epochs when privacy is cheap
_OFFSET_EDGES = 12  # on each side of zero


class BatchPrivate(EpochAgent):
    """Refits the weights by `descend`, between two private moves of each arm's offset.

    A subclass builds its mechanism after this constructor, and then calls `account`.

    Args:
        difficulty: How the dimension enters `unit`: ln(2d) for noisy choices, else sqrt(d).
        first: The first epoch's length, in units.
        gaussian: Whether `descend` adds Gaussian noise only, which has an exact accountant.

    Attributes:
        rho: What the weights may spend in an epoch.
        unit: The rounds it takes to tell a large entry of every model's gradient from the noise.
    """

    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        *,
        seed: Seed,
        difficulty: float,
        first: float,
        growth: float,
        intercept_share: float,
        gaussian: bool = False,
    ) -> None:
        share = checks.number("intercept_share", intercept_share, least=0, below=1)
        rho = budget.mu**2 / 2 if gaussian and not share else budget.rho
        self.unit = problem.models * difficulty * math.sqrt(1 / rho + _SAMPLING_NOISE)
        first = checks.number("first", first, above=0, most=1e12) * self.unit
        growth = checks.number("growth", growth, least=1.05, most=100)
        schedule = Schedule(first, growth, problem.horizon)
        checks.require_memory("an epoch's samples", 16 * schedule.longest * (problem.dim + 2))
        super().__init__(problem, schedule, seed=seed)
        self.budget, self.rho = budget, (1 - share) * rho
        self.link, self.scales = LINKS.index(problem.link), Scales.of(problem)
        self.rng = generator(seed, "privacy")
        self._offset_rho = share * rho / 2 if share else 0.0
        self._offsets = self._offset_mechanism()

    def descend(self, samples: Samples) -> None:
        """Move the state's weights, in place, spending `rho`."""
        raise NotImplementedError

    def charges(self, epoch: range) -> list[Charge]:
        """What `descend` costs that epoch's users."""
        raise NotImplementedError

    def account(self) -> None:
        charges = []
        for epoch in self.schedule.epochs():
            charges += self.charges(epoch)
            if self._offset_rho:
                charges += self._offsets.charges(self._offset_rho, epoch, 2)
        self.privacy = Privacy(self.budget.epsilon, self.budget.delta, "joint", tuple(charges))

    def refit(self, samples: Samples) -> None:
        self._move_offsets(samples)
        self.descend(samples)
        self._move_offsets(samples)

    def _move_offsets(self, samples: Samples) -> None:
        if self._offset_rho:
            weights, offsets = self.state.weights, self.state.offsets
            offsets += self._offsets(samples, weights, offsets, self._offset_rho)

    def _offset_mechanism(self) -> NoisyOffsets:
        """Moves on a geometric grid, with a prior that favours none, and then the small ones."""
        scales = self.scales
        finest = 0.16 * scales.residual / scales.slope
        widest = self.problem.reward_bound if self.problem.link == "identity" else 4.0
        sizes = np.geomspace(min(finest, widest / 16), widest, _OFFSET_EDGES)
        ranks = np.abs(np.arange(1 - _OFFSET_EDGES, _OFFSET_EDGES))
        prior = -5 * (ranks > 0) - 0.3 * ranks
        edges = np.concatenate([-sizes[::-1], sizes])
        return NoisyOffsets(self.link, 0.8 * scales.residual, self.rng, edges, prior)
