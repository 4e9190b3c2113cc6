"""Running sums that are released, with noise, after every round."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel
from dpbandit.privacy.accounting.budget import Budget
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import checked_clip
from dpbandit.privacy.mechanisms.continual import Continual, Sums
from dpbandit.privacy.mechanisms.generalized import Noise, calibrated_charge
from dpbandit.privacy.mechanisms.tape import tape_input, tape_output
from dpbandit.privacy.mechanisms.toeplitz import Toeplitz
from dpbandit.privacy.mechanisms.tree import Tree


class RunningSum(Continual):
    """Noisy running sums, one row an arm. Every row has its own noise in every round.

    NumPy code calls `add` once a round. For compiled code see `Continual` and `read_sum`.

    Args:
        rows, size: The shape of the sums.
        horizon: Rounds.
        clip: The norm that each added vector is clipped to.
        budget: What all releases together may cost.
        rng: The source of the noise.
        mechanism: "blt", or "tree", whose worst error is about three times as large.
        order: The norm's r. Above 2 the noise is generalized Gaussian, which needs the tree.
        share: The part of the budget to spend: of mu^2 for Gaussian noise, else of rho.
        lag: For a BLT whose releases will be averaged over about this many rounds.
    """

    def __init__(
        self,
        rows: int,
        size: int,
        horizon: int,
        *,
        clip: float,
        budget: Budget,
        rng: np.random.Generator,
        mechanism: str = "blt",
        order: float = 2.0,
        share: float = 1.0,
        lag: float = 1.0,
    ) -> None:
        super().__init__(rows, size, horizon)
        self.mechanism = checks.choice("mechanism", mechanism, ("blt", "tree"))
        tree = mechanism == "tree"
        lag = checks.number("lag", lag, least=1, most=1 if tree else self.horizon)
        order = checks.number("order", order, least=2, most=100 if tree else 2)
        share = checks.number("share", share, above=0, most=1)
        clip = checked_clip(clip, budget)
        horizon, group = self.horizon, budget.rounds_per_user
        self.factorization = (
            Tree(horizon, group) if tree else Toeplitz.square_root(horizon, lag, group)
        )
        uses = self.factorization.uses
        charge = calibrated_charge(2 * clip, order, uses, self.horizon, budget, share)
        self._start(charge, clip, order, rng)

    def _start(self, charge: Charge, clip: float, order: float, rng: np.random.Generator) -> None:
        self._charge = charge
        kept = self.factorization.vectors if self._charge.scale else 0
        self._allocate(self.shape[1], self.shape[1], kept, clip, order)
        self._noise = Noise(self._charge, rng)
        self._memory = np.zeros((kept, self.sums.totals.size))

    def add(self, row: int, vector: ArrayLike) -> Floats:
        """Take one round's vector into one row, and release every row."""
        return _read_all(self.sums, self._take(row, vector))

    def worst_deviation(self) -> float:
        """The largest standard deviation, over the rounds, of Gaussian noise on one entry."""
        return self.sums.scale * math.sqrt(self.factorization.worst_variance())

    def _fill(self, noise: Floats) -> None:
        self._noise.fill(noise.reshape(-1, self.shape[1]))
        self.factorization.correlate(noise.reshape(len(noise), -1), self._memory, self._drawn)


class BookedSum(RunningSum):
    """A Toeplitz sum of unit vectors over one epoch, with the noise that a ledger has booked."""

    def __init__(self, charge: Charge, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        Continual.__init__(self, shape[0], shape[1], len(charge.rounds))
        self.mechanism, self.factorization = "blt", Toeplitz.square_root(self.horizon)
        self._start(charge, charge.sensitivity / 2, 2.0, rng)

    @staticmethod
    def line(name: str, mu: float, rounds: range) -> Charge:
        """The cost of all its releases together, under mu-GDP."""
        uses, once = Toeplitz.square_root(len(rounds)).uses, Charge.gaussian(name, 2.0, mu, rounds)
        return replace(once, scale=once.scale * math.sqrt(uses), uses=uses)


@helper
def read_sum(sums: Sums, row: int, t: int, released: Floats) -> None:
    """One row's release in round t. Read it in that round: the next `draw` replaces its noise."""
    total, noise = sums.totals[row], sums.noise[t % len(sums.noise), row]
    for j in range(released.size):
        released[j] = total[j] + noise[j]
    if t < len(sums.tape):
        tape_input(sums.tape[t, row], total)
        tape_output(sums.tape[t, row], released)


@kernel
def _read_all(sums: Sums, t: int) -> Floats:
    released = np.empty_like(sums.totals)
    for row in range(len(released)):
        read_sum(sums, row, t, released[row])
    return released
