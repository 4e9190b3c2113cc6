"""What the optimizers that take samples one after another have in common."""

import functools
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from dpbandit.checks import InputError
from dpbandit.core.pausing import Pausing
from dpbandit.core.problem import Problem
from dpbandit.optim.samples import checked_samples


class OnlineOptimizer(Pausing):
    """A subclass has a compiled loop over samples, and work in NumPy for when that pauses."""

    problem: Problem
    _state: Any
    _kernels = ("_compiled",)

    def update_many(self, features: ArrayLike, targets: ArrayLike) -> None:
        """`update` on each row and its target in turn, in a compiled loop."""
        rows, values = checked_samples(features, targets, self.problem.dim)
        self._require_room(len(rows))
        while len(rows) > (n := self.pause - self.rounds):
            self._take(n, rows[:n], values[:n])
            rows, values = rows[n:], values[n:]
        self._take(len(rows), rows, values)

    def _take(self, samples: int, *arguments: Any) -> None:
        compiled = self._compiled  # first, so that Ctrl-C while it compiles does no harm
        self._begin_update()
        compiled(self._state, *arguments, self.rounds)
        self._end_update(self.rounds + samples)

    def _require_room(self, samples: int) -> None:
        if self.rounds + samples > self.problem.horizon:
            raise InputError(f"this optimizer was built for {self.problem.horizon} samples")

    def _bind(self) -> Callable[..., None]:
        """The kernel, which takes the state, the samples and the number of earlier ones."""
        raise NotImplementedError

    @functools.cached_property
    def _compiled(self) -> Callable[..., None]:
        return self._bind()
