"""What a user is told when part of a cluster fails: a real scheduler and workers, on loopback."""

import contextlib
import json
import pickle
import types
from pathlib import Path, PureWindowsPath

import pytest
from support.processes import python, until

import dpbandit
from dpbandit.experiments.parallel import payload

pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("project")
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard"
STALLING = """
import os, time, mine
class Stalling(mine.Careless):
    def act(self, context):
        while os.path.exists(os.environ.get("HOLD", "")):
            open(os.environ["HOLD"] + "-met", "w").close()
            time.sleep(0.02)
        return 0
"""


@pytest.fixture
def cluster(project, monkeypatch):
    """Starts a scheduler, and gives the means to start workers and commands."""
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(project / "scratch"))
    Path("stalling.py").write_text(STALLING)
    Path("secret.txt").write_text("0 1")
    Path("spec.toml").write_text(
        'seeds = 2\nhorizon = 5\ndata = "secret.txt"\nagent = "stalling.py:Stalling"'
    )
    with contextlib.ExitStack() as stack:

        def start(log, *arguments):
            errors = stack.enter_context(open(log, "w"))
            return stack.enter_context(python("-m", *arguments, stderr=errors))

        def worker(*options):
            with monkeypatch.context() as patch:
                patch.setenv("HOLD", str(project / "hold"))
                options = address, *LOOPBACK, "--no-nanny", "--nthreads", 1, *options
                return start("worker.log", "distributed.cli.dask_worker", *options)

        def client():
            Path("hold").touch()
            Path("hold-met").unlink(missing_ok=True)
            process = start("client.log", "dpbandit", "run", "spec.toml", "--scheduler", address)
            until(Path("hold-met").exists)
            return process

        options = "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "at.json"
        scheduler = start("scheduler.log", "distributed.cli.dask_scheduler", *LOOPBACK, *options)
        at = Path("at.json")
        address = json.loads(until(lambda: at.exists() and at.read_text()))["address"]
        yield types.SimpleNamespace(
            address=address, scheduler=scheduler, worker=worker, client=client
        )


def test_the_death_of_the_client_the_last_worker_and_the_scheduler(cluster):
    worker, client = cluster.worker(), cluster.client()
    (copy,) = Path("scratch").rglob("secret.txt")
    client.kill()
    Path("hold").unlink()
    until(lambda: not copy.exists())

    client = cluster.client()
    worker.kill()
    until(lambda: "has no worker; waiting" in Path("client.log").read_text())

    cluster.scheduler.kill()
    assert client.wait(60) == 1
    errors = Path("client.log").read_text()
    assert errors.splitlines()[-1].startswith("error: the scheduler is gone")
    assert "Traceback" not in errors


def test_a_worker_with_other_versions_is_refused_by_name(cluster, run):
    Path("older.py").write_text("import numba\nnumba.__version__ = '0.1'")
    worker = cluster.worker("--preload", "older.py")
    with pytest.raises(dpbandit.InputError, match=r"numba is 0\.1 there and 0\.\d\d"):
        run("uniform", scheduler=cluster.address, out="out")
    assert not list(Path("out").rglob("*.parquet"))

    worker.kill()
    Path("bare.py").write_text("import sys\nsys.modules['dpbandit'] = None")
    cluster.worker("--preload", "bare.py")
    until(lambda: Path("scheduler.log").read_text().count("Starting worker compute stream") == 2)
    with pytest.raises(dpbandit.InputError, match=r"the worker \S+ has no dpbandit"):
        run("uniform", scheduler=cluster.address)


def test_windows_paths_reach_a_worker_on_any_system():
    class File(PureWindowsPath):
        def is_file(self):
            return True

        def read_bytes(self):
            return self.drive.encode()

    files = [File(r"C:\data\rows.csv"), File(r"D:\data\rows.csv"), File(r"\\host\share\a.csv")]
    known = types.SimpleNamespace(files=files, roots=[File(r"C:\data")])
    sent = {"text": [str(file) for file in files], "path": files, "other": File(r"sub\x")}
    load = pickle.loads(pickle.dumps(payload.pack(sent, known, with_files=True)))
    with contextlib.closing(payload._Unpacked(load, None)) as unpacked:
        received = unpacked._unpickled()
        assert [path.read_text() for path in received["path"]] == [file.drive for file in files]
        assert received["text"] == list(map(str, received["path"]))
        assert received["other"] == Path("sub/x")
