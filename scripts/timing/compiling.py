"""Processor time that Numba spends compiling for `dpbandit reproduce`, beside version 0.1.0.

That version is taken from git. Each is run with an empty cache, in a process of its own.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from stopwatch import heading, machine, row

RELEASE = "5b35493"
ROOT = Path(__file__).parents[2]
TIMED = """
import atexit, sys, time
from numba.core import event
from dpbandit import cli
class Timer(event.Listener):
    depth = seconds = 0
    def on_start(self, _):
        self.seconds -= 0 if self.depth else time.process_time()
        self.depth += 1
    def on_end(self, _):
        self.depth -= 1
        self.seconds += 0 if self.depth else time.process_time()
event.register("numba:compile", timer := Timer())
atexit.register(lambda: print(timer.seconds))
sys.argv = ["dpbandit", "reproduce", "--jobs", "1"]
cli.main()
"""


def compiling(commit: str | None) -> float:
    """For a commit, or else for the installed package."""
    with tempfile.TemporaryDirectory() as scratch:
        if commit:
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(scratch, filter="data")
            for folder in ("agents", "environments"):
                Path(scratch, folder).rename(Path(scratch, "dpbandit", folder))
        environment = os.environ | {"NUMBA_CACHE_DIR": os.path.join(scratch, "compiled")}
        output = subprocess.check_output(
            [sys.executable, "-c", TIMED], cwd=scratch, env=environment
        )
    return float(output.split()[-1])


if __name__ == "__main__":
    before, now = compiling(RELEASE), compiling(None)
    print(machine("numba"))
    heading("", "version 0.1.0", "this version", "ratio")
    row("seconds of compiling for `reproduce`", before, now, now / before)
