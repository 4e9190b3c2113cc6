"""A results folder loses nothing, and never gives old numbers for new work."""

import errno
import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import dpbandit
from dpbandit import plugins
from dpbandit.experiments.simulate import episode
from dpbandit.experiments.storage import folder

pytestmark = pytest.mark.usefixtures("project", "no_drawing")
STORED = Path(__file__).with_name("format-1")


@pytest.fixture
def played(monkeypatch):
    """The label and seed of each run that this process plays."""
    log, play = set(), episode._Run.start

    def logged(self, *arguments):
        log.add((self.job.factory.name, self.seed))
        return play(self, *arguments)

    monkeypatch.setattr(episode._Run, "start", logged)
    return log


def numbers(results):
    return results.curves.drop(columns="seconds")


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_a_rerun_plays_only_added_seeds_and_agents(run, played):
    tuned = {"name": "mine.py:Greedy", "tune": True}
    run(tuned, out="out", seeds=2)
    played.clear()
    written = Path("out/summary.csv").stat().st_mtime_ns
    run(tuned, out="out", seeds=2)
    assert not played
    assert Path("out/summary.csv").stat().st_mtime_ns == written

    grown = run("fixed", tuned, out="out")
    assert played == {("Greedy", 2), ("fixed", 0), ("fixed", 1), ("fixed", 2)}
    assert numbers(grown).equals(numbers(run("fixed", tuned)))
    assert numbers(run(tuned, out="out", seeds=[1])).equals(numbers(run(tuned, seeds=[1])))
    assert list(pd.read_csv("out/summary.csv")["seeds"]) == [1]


@pytest.mark.parametrize(
    "change", [{"horizon": 150}, {"environment": {"dim": 11}}, {"every_agent": {"rate": 0.01}}]
)
def test_a_changed_option_gives_new_numbers(run, change):
    old, new = (run("mine.py:Greedy", out="out", **keys) for keys in ({}, change))
    assert not new.runs["regret"].equals(old.runs["regret"])
    assert numbers(new).equals(numbers(run("mine.py:Greedy", **change)))


@pytest.mark.parametrize(
    "keys",
    [
        {"environment": {"id": "mine.py:Gaps", "means": "means.txt"}},
        {"environment": "mine.py:Gaps", "data": ["means.txt"]},
        {"environment": "early.py:Gaps", "data": ["means.txt"]},
    ],
)
def test_a_changed_data_file_gives_new_numbers(run, keys):
    Path("early.py").write_text(
        "import mine\nLINES = open('means.txt').readlines()\n"
        "def Gaps(horizon): return mine.Gaps(horizon, LINES)\n"
    )
    for gap in (1, 2):
        Path("means.txt").write_text(f"0 {gap}")
        assert run("fixed", out="out", **keys).summary["regret_mean"].item() == 200 * gap


@pytest.mark.parametrize("name", ["chooser.py:Chooser", "chooser:Chooser"])
@pytest.mark.parametrize("edited", ["chooser.py", "parts/choice.py"])
def test_changed_code_gives_new_numbers(run, name, edited):
    Path("means.txt").write_text("0 1")
    Path("parts").mkdir()
    Path("parts/__init__.py").write_text("from .choice import ARM")
    Path("parts/choice.py").write_text("ARM = 0")
    Path("chooser.py").write_text(
        "import mine, parts\nclass Chooser(mine.Careless):\n"
        "    def act(self, context): return parts.ARM + 0\n"
    )
    keys = {"out": "out", "environment": "mine.py:Gaps"}
    assert run(name, **keys).summary["regret_mean"].item() == 200
    edit(edited, "0", "1")
    assert run(name, **keys).summary["regret_mean"].item() == 0


def test_a_notebooks_class_is_known_by_its_code_and_what_it_uses(run, played):
    cell = """
from numpy.random import random
ARM = 0
def choice(): return ARM + Chooser.offset + int(random())
class Chooser:
    offset = 0
    def __init__(self, problem, *, seed): pass
    def act(self, context): return choice()
    def learn(self, context, arm, reward): pass
"""
    Path("means.txt").write_text("0 1")

    def regret(source):
        names = {"__name__": "__main__"}
        exec(source, names)
        played.clear()
        return run(names["Chooser"], out="out", environment="mine.py:Gaps").runs["regret"][0]

    assert regret(cell) == 200
    assert regret(f"\n\n{cell}") == 200
    assert not played
    for old, new in [("ARM = 0", "ARM = 1"), ("offset = 0", "offset = 1"), ("n choice()", "n 1")]:
        assert regret(cell.replace(old, new)) == 0


def test_a_file_edited_during_a_run_stops_it(run):
    Path("means.txt").write_text("0 1")

    class Meddler(plugins.load("mine.py:Careless")):
        def learn(self, context, arm, reward):
            Path("means.txt").write_text("0 1.5")

    with pytest.raises(dpbandit.InputError, match=r"means\.txt changed during the run"):
        run(Meddler, out="out", environment="mine.py:Gaps", data=["means.txt"])
    assert not list(Path("out").rglob("*.parquet"))


@pytest.mark.parametrize("writes", range(7))
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_run_cut_off_in_any_write_is_finished_by_a_rerun(run, monkeypatch, writes, fault):
    write, allowed = Path.write_bytes, iter(range(writes))

    def failing(path, content):
        if next(allowed, None) is None:
            write(path, bytes(content)[:50])
            raise fault
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", failing)
        with pytest.raises(type(fault)):
            run("uniform", out="out")
    assert numbers(run("uniform", out="out")).equals(numbers(run("uniform")))
    assert list(pd.read_csv("out/summary.csv")["status"]) == ["ok"]
    assert not list(Path("out").rglob("*.tmp"))


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_piece_is_played_again(run, damage):
    expected = numbers(run("uniform", out="out"))
    for piece in Path("out/runs").iterdir():
        content = piece.read_bytes()
        flipped = content[:2000] + bytes([content[2000] ^ 1]) + content[2001:]
        piece.write_bytes({"empty": b"", "cut": content[:-9], "flipped": flipped}[damage])
    assert numbers(run("uniform", out="out")).equals(expected)


@pytest.mark.parametrize("name", ["summary.csv", "regret.png", "spec.json", "runs"])
def test_files_that_are_not_ours_are_never_overwritten(run, played, name):
    Path(name).write_text("mine")
    with pytest.raises(dpbandit.InputError, match=name):
        run("uniform", out=".")
    assert Path(name).read_text() == "mine"
    assert not played


def test_other_files_stay_and_our_outdated_figures_go(run):
    run("uniform", out="out", horizon=[10, 20])
    assert Path("out/regret_by_horizon.png").exists()
    Path("out/estimation_error.png").write_text("mine")
    run("uniform", out="out")
    assert not Path("out/regret_by_horizon.png").exists()
    with pytest.raises(dpbandit.InputError, match="not written by dpbandit"):
        run("uniform", out="out", record=["estimation_error"])
    assert Path("out/estimation_error.png").read_text() == "mine"


@pytest.mark.parametrize("again", ["run", "plot"])
def test_notes_added_to_a_report_are_kept(run, command, again):
    run("uniform", out="out")
    for n in (1, 2):
        notes = Path("out/summary.md").read_text("utf-8") + f"Note {n}"
        Path("out/summary.md").write_text(notes, "utf-8")
        run("uniform", out="out", seeds=3 + n) if again == "run" else command("plot", "out")
        assert Path(f"out/summary.kept-{n}.md").read_text("utf-8") == notes
        assert "Note" not in Path("out/summary.md").read_text("utf-8")
    assert len(list(Path("out").glob("*kept*"))) == 2


def test_a_folder_in_use_is_refused(run):
    with folder.locked(Path("out")), pytest.raises(dpbandit.InputError, match="another run"):
        run("uniform", out="out")
    assert len(run("uniform", out="out").runs) == 3


def test_a_stored_folder_still_loads_and_a_newer_format_is_refused():
    results = dpbandit.load(STORED)
    stored = pd.read_csv(STORED / "summary.csv")
    for name in ("dim", "seeds", "regret_mean", "regret_ci_low", "uniform_regret", "seconds"):
        assert list(results.summary[name]) == pytest.approx(list(stored[name]))
    assert len(results.curves) == 2 * 2 * 10

    shutil.copytree(STORED, "newer")
    index = json.loads(Path("newer/spec.json").read_text())
    Path("newer/spec.json").write_text(json.dumps(index | {"dpbandit_format": sys.maxsize}))
    with pytest.raises(dpbandit.InputError, match="results format"):
        dpbandit.load("newer")
