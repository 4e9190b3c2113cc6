"""Running Gram matrices, released with Gaussian noise at rounds fixed beforehand."""

import math
from collections.abc import Sequence

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import kernel
from dpbandit.privacy.accounting.budget import Budget
from dpbandit.privacy.mechanisms.clipping import add_clipped
from dpbandit.privacy.mechanisms.generalized import Noise, calibrated_charge
from dpbandit.privacy.mechanisms.tape import new_tape, tape_input, tape_output
from dpbandit.privacy.mechanisms.toeplitz import Toeplitz
from dpbandit.privacy.mechanisms.tree import Tree
from dpbandit.privacy.release import Calibrated


class RunningGram(Calibrated):
    """Sums of z z^T, one matrix an arm, where each user's z is clipped in l2.

    Two such terms never have a negative inner product, so replacing a user moves all matrices
    together by at most sqrt(2) clip^2 in the Frobenius norm, whichever arms the two users touch.

    Args:
        blocks, size: How many matrices there are, and their side.
        horizon: Rounds.
        releases: How many times `release` may be called. When must not depend on data.
        mechanism: "blt" correlates the noise over the releases. "tree" is the binary tree over
            the rounds, of which only the nodes that a release reads are drawn.

    Attributes:
        times: The rounds after which it has released.
        steps: The same, in the factorization's steps.
    """

    def __init__(
        self,
        blocks: int,
        size: int,
        horizon: int,
        releases: int,
        *,
        clip: float,
        budget: Budget,
        rng: np.random.Generator,
        mechanism: str = "blt",
    ) -> None:
        self._by_round = checks.choice("mechanism", mechanism, ("blt", "tree")) == "tree"
        self.clip = checks.number("clip", clip, above=0, least=1e-70, most=1e70)
        self._horizon, self._releases = horizon, releases
        self.factorization = (
            Tree(horizon) if self._by_round else Toeplitz.square_root(max(releases, 1))
        )
        sensitivity, uses = math.sqrt(2) * self.clip**2, self.factorization.uses
        self._charge = calibrated_charge(sensitivity, 2.0, uses, horizon, budget)
        self._noise = Noise(self._charge, rng)
        kept = self.factorization.vectors
        checks.require_memory("noisy Gram matrices", 8 * blocks * size**2 * (kept + 6))
        self._totals = np.zeros((blocks, size, size))
        self._memory = np.zeros((kept, self._totals.size))
        self._tape = new_tape(self, releases, blocks, size**2, size**2)
        self._rounds = 0
        self.times: list[int] = []
        self.steps: list[int] = []

    def add(self, blocks: Ints, vectors: Floats) -> None:
        """Take the next rounds' users: each one's block, and its vector."""
        if self._rounds + len(blocks) > self._horizon:
            raise InputError(f"this mechanism was built for a horizon of {self._horizon} rounds")
        clipped = _clipped(vectors, self.clip)
        for block in np.unique(blocks):
            rows = clipped[blocks == block]
            self._totals[block] += rows.T @ rows
        self._rounds += len(blocks)

    def release(self) -> Floats:
        """Every matrix, with symmetric noise."""
        done = len(self.times)
        if done == self._releases or self._rounds == max(self.times[-1:], default=0):
            raise InputError(f"this mechanism makes {self._releases} releases, after new rounds")
        noise = np.empty((1, self._totals.size))
        nodes = self._new_nodes()
        self.times.append(self._rounds)
        self.steps.append(nodes[-1])
        for node in nodes:
            self._noise.fill(noise)
            self.factorization.correlate(noise, self._memory, node - 1)
        noisy = self._totals + noise.reshape(self._totals.shape)
        if len(self._tape):
            _through_tape(self._tape[done], self._totals, noisy)
        symmetric: Floats = (noisy + noisy.transpose(0, 2, 1)) / 2
        return symmetric

    def deviation(self) -> float:
        """The largest standard deviation of the noise on a diagonal entry; others have less."""
        return self._charge.scale * math.sqrt(self.factorization.worst_variance())

    def _new_nodes(self) -> Sequence[int]:
        """The steps, from 1, whose noise this release reads and no earlier one did."""
        if not self._by_round:
            return [len(self.steps) + 1]
        t = self._rounds
        ends = {t >> level << level for level in range(t.bit_length())}
        return sorted(end for end in ends if end > max(self.steps[-1:], default=0))


@kernel
def _through_tape(lines: Floats, totals: Floats, noisy: Floats) -> None:
    for block in range(len(lines)):
        tape_input(lines[block], totals[block].ravel())
        tape_output(lines[block], noisy[block].ravel())


@kernel
def _clipped(vectors: Floats, clip: float) -> Floats:
    clipped = np.zeros_like(vectors)
    for i in range(len(vectors)):
        add_clipped(clipped[i], vectors[i], 1.0, clip, 2.0)
    return clipped
