"""Listening at the gate: recording a run's releases, or forcing them to equal another run's."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.charge import Charge


class Release(NamedTuple):
    time: int  # rounds learned
    charge: Charge
    exact: Floats
    output: Any


class Tape(NamedTuple):
    """All releases of a mechanism that releases throughout. Unused lines are NaN."""

    mechanism: Any
    lines: Floats  # (releases, rows, size + outputs)
    size: int

    @property
    def charge(self) -> Charge:
        charge: Charge = self.mechanism.charge()
        return charge

    @property
    def exact(self) -> Floats:
        return self.lines[..., : self.size]

    @property
    def output(self) -> Floats:
        return self.lines[..., self.size :]


class Diverged(BaseException):
    """A replay has left its script. No `except Exception` in an agent may swallow this."""


class Listener:
    """One run's releases. With a `script`, each output is replaced by that run's.

    Attributes:
        clock: Gives the rounds learned so far.
        probe: Is shown each release's charge, input and source of noise.
    """

    def __init__(self, script: "Listener | None" = None) -> None:
        self.releases: list[Release] = []
        self.tapes: list[Tape] = []
        self.clock: Callable[[], int] = lambda: 0
        self.probe: Callable[..., None] = lambda *_: None
        self._script = script

    def release(self, charge: Charge, exact: Floats, randomise: Callable[[Floats], Any]) -> Any:
        self.probe(charge, exact, randomise)
        release = Release(self.clock(), charge, np.array(exact, float), randomise(exact))
        if self._script is not None:
            expected = self._script.releases[len(self.releases) :][:1]
            if [_schedule(release)] != [*map(_schedule, expected)]:
                raise Diverged(
                    f"the schedule changes ({_described(release)}, against "
                    f"{_described(*expected) if expected else 'none'})"
                )
            release = release._replace(output=expected[0].output)
        self.releases.append(release)
        return copy.copy(release.output)

    def tape(self, mechanism: Any, shape: tuple[int, int, int], size: int) -> Floats:
        checks.require_memory("an audit's record of the releases", 5 * 8 * math.prod(shape))
        tape = Tape(mechanism, np.full(shape, np.nan), size)
        if self._script is not None:
            expected = self._script.tapes[len(self.tapes) :][:1]
            if [other.lines.shape for other in expected] != [shape]:
                raise Diverged("the schedule changes (another running mechanism is built)")
            tape.output[:] = expected[0].output
        self.tapes.append(tape)
        return tape.lines

    @property
    def sources(self) -> list[Release | Tape]:
        return [*self.releases, *self.tapes]

    @property
    def moments(self) -> list[int]:
        """The rounds after which something is released, unless that is all of them."""
        times = {time for tape in self.tapes for time in getattr(tape.mechanism, "times", ())}
        return sorted((times | {release.time for release in self.releases}) - {0})

    def finish(self) -> None:
        """Require that a replay made all of its script's releases."""
        if self._script is None:
            return
        for missing in self._script.releases[len(self.releases) :]:
            raise Diverged(f"the schedule changes (none, against {_described(missing)})")
        if [*map(_tape_schedule, self.tapes)] != [*map(_tape_schedule, self._script.tapes)]:
            raise Diverged("the schedule changes (of a running mechanism)")


def label(charge: Charge) -> str:
    """What a report calls a mechanism."""
    return charge.name or f"{charge.noise} releases"


def _schedule(release: Release) -> tuple[object, ...]:
    """All that must not depend on data. A charge may hold NaN, which equals nothing."""
    return release.time, repr(release.charge), release.exact.shape


def _tape_schedule(tape: Tape) -> tuple[object, ...]:
    return tape.charge, np.isnan(tape.lines[..., 0]).tobytes(), getattr(tape.mechanism, "times", ())


def _described(release: Release) -> str:
    charge = release.charge
    return f"{label(charge)!r} with noise {charge.scale:.4g} after round {release.time}"
