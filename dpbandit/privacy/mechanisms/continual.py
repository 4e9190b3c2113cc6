"""What the mechanisms that release after every round have in common."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.pausing import Pausing
from dpbandit.core.problem import MAX_HORIZON
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel
from dpbandit.privacy.mechanisms.clipping import add_clipped, checked_input
from dpbandit.privacy.mechanisms.tape import new_tape
from dpbandit.privacy.release import Calibrated

_BLOCK_FLOATS = 2**17  # noise drawn ahead stays in the processor's cache
_BLOCK_ROUNDS = 1024


class Sums(NamedTuple):
    """A continual mechanism as compiled code sees it. No field of it may be released."""

    totals: Floats  # (rows, size), exact
    noise: Floats  # (block, rows, width): round t, counted from 0, uses noise[t % block]
    clip: float
    order: float  # of the norm that is clipped
    scale: float  # of the noise; 0 for none
    tape: Floats

    @classmethod
    def none(cls) -> "Sums":
        """With no rows."""
        return cls(np.zeros((0, 0)), np.zeros((0, 0, 0)), 1.0, 2.0, 0.0, np.zeros((0, 0, 0)))


class Continual(Calibrated, Pausing):
    """Running sums of clipped vectors, one row an arm. Each round, one user adds to one row.

    Replacing the user moves one row by 2 clip, or two rows by clip each, which costs less.

    The noise does not depend on data, so it is drawn a block of rounds ahead. A `CompiledAgent`
    keeps `sums` in its state, starts with `pause = 0`, and sets `pause = mechanism.draw()` in
    `on_pause`. Its update calls `add_increment` once, and then reads that round's release.
    """

    def __init__(self, rows: int, size: int, horizon: int) -> None:
        self.shape = checks.integer("rows", rows, least=1), checks.integer("size", size, least=1)
        self.horizon = checks.integer("horizon", horizon, least=1, most=MAX_HORIZON)
        self._drawn = 0

    def draw(self) -> int:
        """Draw the next block of noise. Returns the number of rounds that are now provided for."""
        noise = self.sums.noise[: self.horizon - self._drawn]
        if self.sums.scale > 0 and len(noise):
            self._fill(noise)
        self._drawn += len(self.sums.noise)
        return self._drawn

    def _fill(self, noise: Floats) -> None:
        raise NotImplementedError

    def _allocate(self, width: int, outputs: int, kept: int, clip: float, order: float) -> None:
        """Make `sums`, if `kept` more copies fit. A row's release takes `width` random numbers."""
        rows, size = self.shape
        block = max(1, min(_BLOCK_FLOATS // (rows * width), _BLOCK_ROUNDS, self.horizon))
        checks.require_memory("a running sum", 8 * rows * (size * (1 + kept) + width * block))
        noise = np.zeros((block, rows, width))
        tape = new_tape(self, self.horizon, rows, size, outputs)
        self.sums = Sums(np.zeros(self.shape), noise, clip, order, self._charge.scale, tape)

    def _take(self, row: int, vector: ArrayLike) -> int:
        """Add one round's vector from Python, and return that round's number."""
        index, values = checked_input(row, vector, self.shape)
        if self.rounds == self.horizon:
            raise InputError(f"this mechanism was built for a horizon of {self.horizon} rounds")
        self._begin_update()
        if self.rounds == self._drawn:
            self.draw()
        _add(self.sums, index, values)
        self._end_update(self.rounds + 1)
        return self.rounds - 1


@helper
def add_increment(sums: Sums, row: int, vector: Floats, weight: float) -> None:
    """Add this round's `weight * vector`, clipped, to one row."""
    add_clipped(sums.totals[row], vector, weight, sums.clip, sums.order)


@kernel
def _add(sums: Sums, row: int, vector: Floats) -> None:
    add_increment(sums, row, vector, 1.0)
