import shutil
import sys
from pathlib import Path

import pytest

import dpbandit
from dpbandit import cli
from dpbandit.experiments.report.figures import plots


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder that holds the plug-ins as `mine.py`."""
    shutil.copy(Path(__file__).with_name("sample_plugins.py"), tmp_path / "mine.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


@pytest.fixture
def no_drawing(monkeypatch):
    """Leave figure files empty, for tests that write many folders and look at none."""
    monkeypatch.setattr(plots, "draw", lambda results, spec: plots.Figure())
    monkeypatch.setattr(plots, "rendered", lambda figure, kind: b"")


@pytest.fixture
def run():
    """`dpbandit.run` on a small spec, whose keys the arguments replace."""

    def run(*agents, out=None, jobs=None, scheduler=None, **keys):
        spec = {
            "horizon": 200,
            "seeds": 3,
            "environment": {"dim": 10},
            "agent": list(agents),
        } | keys
        spec = {key: value for key, value in spec.items() if value is not None}
        return dpbandit.run(spec, out, jobs=jobs, scheduler=scheduler, progress=False)

    return run


@pytest.fixture
def command(monkeypatch, capsys):
    """The command line, in this process: returns the status, the output and the errors."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["dpbandit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return command
