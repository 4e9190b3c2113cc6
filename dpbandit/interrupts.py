"""Ctrl-C ends the `dpbandit` command with status 130 and no traceback, whenever it comes."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator

_STATUS = 130


def _exit_at_once(*_: object) -> None:
    os._exit(_STATUS)


def guard_start_up() -> None:
    """Cover the imports that come before `main`. Any other program keeps its own handling."""
    program = "".join(sys.orig_argv[-len(sys.argv) :][:1])  # the script, or the module after -m
    ours = os.path.basename(program) in ("dpbandit", "dpbandit.exe")
    if ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_at_once)


@contextlib.contextmanager
def unwinding() -> Iterator[None]:
    """Let Ctrl-C raise again, so that work is tidied. An import may turn it into another error."""
    pressed = []

    def interrupt(*_: object) -> None:
        pressed.append(True)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is not _exit_at_once:
        yield
        return
    try:
        signal.signal(signal.SIGINT, interrupt)
        yield
    finally:
        signal.signal(signal.SIGINT, _exit_at_once)
        if pressed:
            sys.exit(_STATUS)
