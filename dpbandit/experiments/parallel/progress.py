"""Telling the user, on standard error, what is going on."""

import contextlib
from collections.abc import Iterator

import rich.progress
from numba.core import event
from rich.console import Console


class Progress(event.Listener):  # type: ignore[misc]
    """Notes, a bar for the runs, and a note when Numba starts to compile.

    Attributes:
        played: Runs played so far.
        reused: Runs that were found in the folder.
    """

    def __init__(self, *, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._bar: rich.progress.Progress | None = None
        self._compiling = False
        self.played = self.reused = 0

    def note(self, text: str) -> None:
        self._console.print(text, soft_wrap=True, emoji=False)

    def watching_compiler(self) -> contextlib.AbstractContextManager[object]:
        watching: contextlib.AbstractContextManager[object]
        watching = event.install_listener("numba:compile", self)
        return watching

    def on_start(self, _: object) -> None:
        if not self._compiling:
            self._compiling = True
            self.note("Compiling to machine code. This is kept, so later runs start at once.")

    def on_end(self, _: object) -> None:
        pass

    @contextlib.contextmanager
    def bar(self, activity: str, runs: int) -> Iterator[None]:
        self._bar = rich.progress.Progress(
            rich.progress.SpinnerColumn(),
            rich.progress.TextColumn(activity, markup=False),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not (runs and self._console.is_terminal),
        )
        self._bar.add_task(activity, total=runs)
        with self._bar:
            yield

    def advance(self, runs: int) -> None:
        self.played += runs
        if self._bar is not None:
            self._bar.advance(self._bar.task_ids[0], runs)
