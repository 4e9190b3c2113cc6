"""Other processes give the same numbers, and their deaths lose nothing."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import psutil
import pytest
from support.processes import python, until

import dpbandit
from dpbandit import registry

pytestmark = pytest.mark.usefixtures("project", "no_drawing")


def numbers(results):
    return results.curves.drop(columns="seconds")


def notebook_class():
    source = (
        "import mine\nclass Eager(mine.Greedy):\n    def act(self, x): return 1 - super().act(x)"
    )
    names = {"__name__": "__main__"}
    sys.path.insert(0, os.getcwd())
    sys.modules.pop("mine", None)
    exec(source, names)
    return names["Eager"]


def test_two_jobs_equal_one(run, request):
    request.addfinalizer(lambda: gym.registry.pop("Doubled-v0"))
    agents = [
        "lasso",
        "mine.py:Careless",
        {"name": "mine.py:Greedy", "tune": True},
        notebook_class(),
    ]
    loaded = {"name": registry.agent_class("mine.py:Noisy"), "epsilon": 5}
    agents.append(loaded)
    Path("registers.py").write_text(
        "import gymnasium, mine\ngymnasium.register('Doubled-v0', mine.doubled)"
    )
    rows = [{"dim": [10, 12]}, {"id": "registers:Doubled-v0"}]
    keys = {"environment": {}, "setting": rows, "record": ["estimation_error"]}
    assert numbers(run(*agents, jobs=2, **keys)).equals(numbers(run(*agents, jobs=1, **keys)))


def test_only_the_run_that_kills_its_worker_fails(run):
    with pytest.raises(dpbandit.RunError, match="'Fatal' failed with seed 1: its worker") as caught:
        run("mine.py:Fatal", "mine.py:Greedy", jobs=2)
    runs = caught.value.results.runs
    assert list(runs["seed"]) == [0, 2, 0, 1, 2]
    assert list(runs["regret"][2:]) == list(run("mine.py:Greedy").runs["regret"])


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "jobs"), [("SIGINT", 1), ("SIGKILL", 2)])
def test_a_killed_command_keeps_its_work_and_leaves_no_worker(name, jobs):
    Path("spec.toml").write_text('horizon = 30_000\nseeds = 3\nagent = "mine.py:Waiting"')
    Path("hold").touch()
    arguments = "-m", "dpbandit", "run", "spec.toml", "--out", "out", "--jobs", jobs
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with python(*arguments, stderr=subprocess.PIPE, text=True, **interruptible) as process:
        until(lambda: list(Path().glob("stalled-*")) and list(Path().glob("out/runs/*.parquet")))
        workers = psutil.Process(process.pid).children()
        process.send_signal(getattr(signal, name))
        errors = process.communicate(timeout=60)[1]  # its workers hold this pipe open too
    assert process.returncode == (130 if name == "SIGINT" else -signal.SIGKILL)
    assert "Traceback" not in errors
    assert len(workers) >= jobs - 1

    assert dpbandit.load("out").summary["status"].item() == "incomplete"
    kept = dpbandit.load("out").runs
    Path("hold").unlink()
    resumed = dpbandit.run("spec.toml", "out", jobs=1)
    assert set(kept["seconds"]) < set(resumed.runs["seconds"])
    assert numbers(resumed).equals(numbers(dpbandit.run("spec.toml", jobs=1)))


def test_a_cluster_needs_no_shared_disk_and_survives_a_worker(
    run, project, tmp_path_factory, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    from dpbandit.experiments.parallel import dispatch

    elsewhere = tmp_path_factory.mktemp("cluster")
    Path("means.txt").write_text("0 0.3")
    Path("other.txt").write_text("1 0")
    rows = [{"id": "mine.py:Gaps"}, {"id": "mine.py:Gaps", "means": "other.txt"}, {"dim": 10}]
    keys = {"environment": {}, "setting": rows, "data": ["means.txt"]}
    fatal = {"name": "mine.py:Fatal", "note": str(elsewhere / "died")}
    agents = ["uniform", fatal, notebook_class()]

    # The user's files vanish once they are packed, so no worker can read them from this disk.
    hidden, connect = elsewhere / "hidden", dispatch.ClusterWorkers

    def hide_and_connect(*arguments):
        project.rename(hidden)
        return connect(*arguments)

    monkeypatch.setattr(dispatch, "ClusterWorkers", hide_and_connect)
    with contextlib.ExitStack() as stack:
        cluster = distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
        )
        address = stack.enter_context(cluster).scheduler_address
        options = "--no-nanny", "--no-dashboard", "--nthreads", 2, "--host", "127.0.0.1"
        start = "-m", "distributed.cli.dask_worker", address, *options
        workers = [stack.enter_context(python(*start, cwd=elsewhere)) for _ in range(2)]
        until(lambda: len(cluster.scheduler.workers) == 2)
        remote = run(*agents, scheduler=address, **keys)
        assert sorted(worker.poll() is None for worker in workers) == [False, True]
    hidden.rename(project)
    assert numbers(remote).equals(numbers(run(*agents, **keys)))


def test_a_scripts_class_is_recognised_by_the_next_process():
    Path("script.py").write_text(
        "import dataclasses, dpbandit, mine\n"
        "from dpbandit.experiments.planning.plan import Plan\n"
        "from dpbandit.experiments.spec.schema import read_spec\n"
        "@dataclasses.dataclass\nclass Rates:\n    values: frozenset = frozenset('abcdef')\n"
        "class Mine(mine.Greedy):\n    rates = Rates()\n"
        "    def act(self, x): return super().act(x) if 'a' in {'a', 'b', 'c'} else 0\n"
        "print(*Plan(read_spec({'agent': Mine})).jobs)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "script.py"], env=os.environ | {"PYTHONHASHSEED": salt}
        )
        for salt in "12"
    )
    assert first == second != b"\n"
