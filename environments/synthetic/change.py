"""How a synthetic environment's parameters change during an episode."""

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats

KINDS = ("none", "switch", "swap", "drift")


class Change:
    """A move from the first parameters to the last: at once, or along a straight line."""

    def __init__(self, problem: Problem, kind: str, at: int | None) -> None:
        self.kind = checks.choice("change", kind, KINDS)
        self.draws = kind in ("switch", "drift")  # whether the last parameters are new ones
        if kind == "swap" and problem.models == 1:
            raise InputError('change = "swap" needs layout = "per-arm" and at least two arms')
        if at is None:
            at = 0 if kind == "drift" else problem.horizon // 2
        self._at = checks.integer("change_at", at, most=problem.horizon - 1)
        self._length = problem.horizon - self._at if kind == "drift" else 1

    def progress(self, first: int, rounds: int) -> Floats:
        """How far the move has come, from 0 to 1, in each of these rounds. Shape (rounds, 1)."""
        since = np.arange(first, first + rounds) + 1 - self._at
        return (since / self._length).clip(0, 1)[:, None]
