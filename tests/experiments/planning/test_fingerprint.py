"""A stored run is reused only if the same code would run again."""

import importlib
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import dpbandit
from dpbandit.experiments.planning import build
from dpbandit.experiments.planning.plan import Plan
from dpbandit.experiments.spec.schema import read_spec
from dpbandit.numerics import sources

pytestmark = pytest.mark.usefixtures("project", "no_drawing")
ROOT = Path(__file__).parents[3]


def test_an_edit_in_any_folder_of_the_source_changes_every_key(monkeypatch):
    sources = [
        path.resolve()
        for top in ("dpbandit", "agents", "environments")
        for path in (ROOT / top).rglob("*.py")
    ]
    edited, read = None, Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: read(path) + b"#" * (path.resolve() == edited)
    )

    def key():
        build.package_digest.cache_clear()
        (only,) = Plan(read_spec({"agent": "uniform", "horizon": 1})).jobs
        return only

    keys = {key()}
    folders = {path.parent: path for path in sources}
    for edited in folders.values():  # noqa: B007
        keys.add(key())
    build.package_digest.cache_clear()
    assert ROOT / "dpbandit/experiments/simulate" in folders
    assert len(keys) == 1 + len(folders)


PLUG = """
import {0}
class Chooser:
    def __init__(self, problem, *, seed): pass
    def act(self, context): return {0}.ARM
    def learn(self, context, arm, reward): pass
"""
LATE = PLUG.replace("import {0}", "").replace("return", "import {0}; return")


@pytest.fixture
def restart(project, monkeypatch):
    """Forgets the plug-in's modules, as if Python started now, and imports it anew."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    sys.path[:0] = [str(project), str(project / "site-packages")]
    Path("means.txt").write_text("0 1")

    def forget():
        for name in [name for name in sys.modules if name.startswith(("plug", "knobs"))]:
            del sys.modules[name]

    def restart():
        forget()
        monkeypatch.setattr(sources, "_IMPORTED", time.time_ns())
        time.sleep(0.02)  # files are stamped by a coarser clock
        importlib.invalidate_caches()
        return importlib.import_module("plug")

    yield restart
    forget()


@pytest.fixture
def regret(run):
    """200 for an agent that plays arm 0, and 0 for arm 1."""

    def regret(agent, **options):
        results = run(agent, out="out", environment="mine.py:Gaps", **options)
        return results.summary["regret_mean"].item()

    return regret


def install(form, source=PLUG):
    """A plug-in and its setting: the user's own modules, or an installed package."""
    if form == "installed":
        Path("site-packages/plug").mkdir(parents=True)
        plug, knobs, name = (
            "site-packages/plug/__init__.py",
            "site-packages/plug/knobs.py",
            "plug.knobs",
        )
    else:
        plug, knobs, name = "plug.py", "knobs.py", "knobs"
    Path(plug).write_text(source.format(name))
    Path(knobs).write_text("ARM = 0")
    return Path(knobs), name


@pytest.mark.parametrize(("form", "source"), [("own", PLUG), ("own", LATE), ("installed", PLUG)])
def test_old_code_in_memory_leaves_no_result_for_the_new_file(restart, regret, form, source):
    knobs, _ = install(form, source)
    plug = restart()
    assert regret(plug.Chooser) == 200
    knobs.write_text("ARM = 1")
    assert regret(plug.Chooser) == 200  # Python still holds the old module
    assert regret(restart().Chooser) == 0


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("own", None),
        ("own", "plug:Chooser"),
        ("own", "plug.py:Chooser"),
        ("installed", "plug:Chooser"),
    ],
)
def test_a_setting_changed_at_run_time_gives_new_numbers(restart, regret, form, name):
    _, knobs = install(form)
    agent = restart().Chooser if name is None else restart() and name
    settings = sys.modules[knobs]
    assert regret(agent) == 200
    settings.ARM = 1
    assert regret(agent) == 0
    stored = set(Path("out/runs").iterdir())
    settings.ARM = 0
    assert regret(agent) == 200
    assert set(Path("out/runs").iterdir()) == stored


def test_a_memoised_reading_of_a_changed_file_is_not_played(restart, regret):
    knobs, _ = install("own", PLUG.replace(".ARM", ".arm()"))
    knobs.write_text(
        "import functools, pathlib\n@functools.cache\n"
        "def arm(): return int(pathlib.Path('arm.txt').read_text())"
    )
    plug = restart()
    for arm, expected in enumerate([200, 0]):
        Path("arm.txt").write_text(str(arm))
        assert regret(plug.Chooser, data="arm.txt") == expected


def test_workers_never_play_other_code_than_the_callers(restart, regret):
    install("own")
    plug = restart()
    plug.knobs.ARM = 1
    assert regret(plug.Chooser, jobs=2) == 0
    with pytest.raises(dpbandit.InputError, match="module knobs differs in memory"):
        regret(plug.Chooser, scheduler="tcp://127.0.0.1:0", seeds=4)


def test_what_modules_commonly_hold_keeps_their_runs_reusable(restart):
    knobs, _ = install("own")
    knobs.write_text(
        "import logging, re, threading, numpy as np\nfrom numpy.typing import ArrayLike\n"
        "from scipy.stats import norm\n"
        "HELD = re.compile('a'), int | None, logging.getLogger('a'), threading.Lock(), norm(0, 1)\n"
        "ARM, double = 0, np.vectorize(lambda x: 2 * x)"
    )

    def keys():
        np.random.random()  # noqa: NPY002 (SciPy's distributions hold the global generator)
        return {*Plan(read_spec({"agent": restart().Chooser, "horizon": 1})).jobs}

    assert keys() == keys()


def test_runs_of_code_with_hidden_state_are_not_reused(restart, capsys):
    knobs, _ = install("own")
    knobs.write_text("ARM = 0\nTURNS = (turn for turn in range(9))")
    spec = {"agent": restart().Chooser, "horizon": 5, "seeds": 1}
    for _ in range(2):
        dpbandit.run(spec, "out")
    assert len(list(Path("out/runs").iterdir())) == 2
    assert "not be reused, since a plug-in holds a generator" in capsys.readouterr().err


def test_runs_are_not_reused_if_our_source_changed_after_its_import(monkeypatch):
    def keys():
        return {*Plan(read_spec({"agent": "uniform", "horizon": 1})).jobs}

    assert keys() == keys()
    monkeypatch.setattr(sources, "_IMPORTED", 0)
    assert keys() != keys()
