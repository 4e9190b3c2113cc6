"""Timing runs, without the time that Numba takes to compile or load their code."""

import contextlib
import sys
import time
from collections.abc import Iterator

from numba.core import event

_IMPORT_SECONDS = 1e-3  # about what one module takes to load


class Stopwatch(event.Listener):  # type: ignore[misc]
    """Elapsed seconds, apart from pauses."""

    def __init__(self) -> None:
        self._seconds, self._since, self._pauses = 0.0, time.perf_counter(), 0
        self._imports, self._modules = 0, len(sys.modules)

    @property
    def seconds(self) -> float:
        return self._seconds + (0 if self._pauses else time.perf_counter() - self._since)

    @property
    def swollen(self) -> bool:
        """Whether imports on first use may have taken over a tenth of the time."""
        return self._imports * _IMPORT_SECONDS > self.seconds / 10

    def pause(self, _: object = None) -> None:
        if self._pauses == 0:
            self._seconds = self.seconds
            self._imports += len(sys.modules) - self._modules
        self._pauses += 1

    def resume(self, _: object = None) -> None:
        self._pauses -= 1
        self._since, self._modules = time.perf_counter(), len(sys.modules)

    on_start, on_end = pause, resume


@contextlib.contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    """A running stopwatch, which stops on leaving."""
    with event.install_listener("numba:compiler_lock", Stopwatch()) as watch:
        try:
            yield watch
        finally:
            watch.pause()
