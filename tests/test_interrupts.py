"""Ctrl-C before any work has begun."""

import os
import signal
import subprocess
import sys

import pytest

from dpbandit import interrupts

# Sends the signal just as a module is imported, and passes it on as extension modules do.
PRESS = """
import os, signal, sys
class Finder:
    def find_spec(self, name, *_):
        if name == os.environ["PRESS_AT"]:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError("initialization failed") from None
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
"""


@pytest.mark.parametrize("module", ["gymnasium", "typer", "pandas"])
def test_the_command_exits_quietly_during_any_import(tmp_path, module):
    (tmp_path / "sitecustomize.py").write_text(PRESS)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PRESS_AT": module}
    command = [sys.executable, "-m", "dpbandit", "run", "spec.toml"]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_importing_the_package_leaves_a_programs_own_handling():
    assert signal.getsignal(signal.SIGINT) is not interrupts._exit_at_once
