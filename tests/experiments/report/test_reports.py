"""Figures, tables and the commands that make them."""

import csv
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dpbandit
from dpbandit.experiments import bundled
from dpbandit.experiments.report.figures import plots, style
from dpbandit.registry import registered_agents

pytestmark = pytest.mark.usefixtures("project")
NOISY = {"name": "mine.py:Noisy", "epsilon": [0.5, 2, np.inf]}


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


@pytest.fixture
def sweep(run):
    rows = [{"dim": 10, "epsilon": 0.5, "regret": 12.5}, {"dim": 10, "epsilon": 2, "regret": 7}]
    return run(
        NOISY,
        "lasso",
        environment={"dim": [10, 12]},
        published={"label": "Theirs", "source": "their Table 2", "rows": rows},
        table=[{}, {"columns": "epsilon"}],
    )


def test_curves_get_a_panel_for_each_setting_with_means_intervals_and_uniform_play(sweep):
    figure = sweep.plot()
    titles = [f"dim = {dim}, ε = {epsilon}" for dim in (10, 12) for epsilon in ("0.5", "2", "∞")]
    assert [axes.get_title() for axes in figure.axes] == titles
    axes = figure.axes[4]
    assert list(lines(axes)) == ["Noisy (joint DP)", "lasso (not private)", "uniform play"]
    means = (
        sweep.curves.query("dim == 12 and epsilon == 2").groupby("round").mean(numeric_only=True)
    )
    np.testing.assert_allclose(axes.lines[0].get_xydata(), means["regret"].reset_index())
    np.testing.assert_allclose(axes.lines[2].get_ydata(), means["uniform_regret"])
    band = axes.collections[0].get_paths()[0].vertices
    row = sweep.summary.query("dim == 12 and epsilon == 2").iloc[0]
    ends = sorted(set(band[band[:, 0] == 200, 1]))
    assert ends == pytest.approx([row["regret_ci_low"], row["regret_ci_high"]])


def test_against_epsilon_others_are_flat_and_published_values_are_marked(sweep):
    first, second = sweep.plot(x="epsilon").axes
    drawn, rows = lines(first), sweep.summary.query("dim == 10")
    np.testing.assert_allclose(drawn["Noisy (joint DP)"].get_ydata(), rows["regret_mean"][:3])
    assert list(drawn["lasso (not private)"].get_ydata()) == [rows["regret_mean"][3]] * 2
    assert list(drawn["uniform play"].get_ydata()) == [rows["uniform_regret"][0]] * 2
    assert drawn["Theirs (published)"].get_xydata().tolist() == [[0.5, 12.5], [2, 7]]
    assert "Theirs (published)" not in lines(second)
    assert [label.get_text() for label in first.get_xticklabels()] == ["0.5", "2", "∞"]


def test_against_dim_each_budget_can_be_a_line(sweep):
    (axes,) = sweep.plot(x="dim", facet=[], agents=["Noisy"], where={"epsilon": [0.5, 2]}).axes
    drawn = lines(axes)
    assert list(drawn) == ["Noisy (joint DP, ε = 0.5)", "Noisy (joint DP, ε = 2)", "uniform play"]
    uniform = sweep.summary.groupby("dim")["uniform_regret"].first().reset_index()
    np.testing.assert_allclose(drawn["uniform play"].get_xydata(), uniform)


def test_agents_on_their_own_scales_share_a_panel_with_uniform_play_for_each(run):
    results = run({"name": "fixed", "environment": {"normalise": 1}}, "lasso")
    (axes,) = results.plot().axes
    ends = {label: line.get_ydata()[-1] for label, line in lines(axes).items()}
    small, large = results.summary["uniform_regret"]
    assert small < large / 1.5
    assert [ends["uniform play (normalise = 1)"], ends["uniform play"]] == pytest.approx(
        [small, large]
    )


def test_every_built_in_agent_keeps_a_colour_of_its_own(run):
    ours = {name for name, point in registered_agents().items() if point.dist.name == "dpbandit"}
    assert len({style.BUILT_IN[name][0] for name in ours}) == len(ours)
    alone = run("fixed").plot().axes[0].lines[0]
    renamed = run("uniform", {"name": "fixed", "label": "x"}).plot().axes[0].lines[1]
    assert alone.get_color() == renamed.get_color()


def test_slopes_of_a_known_power_law(run):
    figure = {"y": "decay", "log": "xy", "slopes": [-0.5]}
    figures = [figure, figure | {"x": "horizon"}, figure | {"x": "work", "along": "horizon"}]
    results = run("mine.py:Greedy", horizon=[50, 200, 800], figure=figures)
    assert list(results.slopes["slope"]) == pytest.approx([-0.5] * 5)
    (axes,) = results.plot("decay_by_work").axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert list(axes.lines[0].get_xdata()) == [100, 400, 1600]


def test_tables_fit_a_terminal_and_hold_privacy_intake_and_published_values(sweep, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert max(map(len, repr(sweep).splitlines())) <= 80
    markdown = sweep.to_markdown()
    row = sweep.summary.iloc[0]
    margin = row["regret_ci_high"] - row["regret_mean"]
    assert (
        f"| Noisy | joint, ε = 0.5 | every round | {row['regret_mean']:.1f} ± {margin:.1f} |"
        in markdown
    )
    assert "|  | Theirs (published) |  |  | 12.5 | 7 |  |" in markdown
    assert "their Table 2" in markdown
    assert "Paired differences" in markdown


def test_labels_stay_text(run):
    labels = ["=1+1", "_a $\\frac$ |b| 5% [red]", "007", 'say "hi", twice']
    results = run(*({"name": "fixed", "label": label} for label in labels), out="out", title="$^$")
    with open("out/summary.csv", encoding="utf-8") as file:
        next(file)
        written = [row[0] for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)]
    assert written == ["'=1+1", *labels[1:]]
    assert list(dpbandit.load("out").summary["agent"]) == labels
    figure = results.plot()
    assert [text.get_text() for text in figure.legends[0].get_texts()][:4] == labels
    assert plots.rendered(figure, "png").startswith(b"\x89PNG")
    assert r"\_a \$\\frac\$ \|b\| 5% \[red\]" in results.to_markdown()
    assert r"\_a \$\textbackslash{}frac\$ $|$b$|$ 5\% {[}red{]}" in results.to_latex()


def test_run_writes_a_folder_that_plot_can_redraw(command):
    Path("trial.toml").write_text('horizon = 100\nagent = ["mine.py:Broken", "uniform"]')
    status, output, _ = command("run", "trial.toml")
    assert "'Broken' failed in round 42 with seed 1" in status  # sys.exit prints it, and gives 1
    assert "Runs: 20 played, 0 reused" in output
    out = Path("results/trial")
    summary = pd.read_csv(out / "summary.csv")
    assert list(summary.columns[:9]) == [
        *("agent", "epsilon", "delta", "seeds", "regret_mean", "regret_ci_low", "regret_ci_high"),
        *("uniform_regret", "seconds"),
    ]
    assert list(summary["seeds"]) == [9, 10]
    (out / "regret.pdf").unlink()
    Path("mine.py").unlink()
    assert command("plot", out)[0] == 0
    assert (out / "regret.pdf").read_bytes().startswith(b"%PDF")
    assert command("plot", ".")[0] == 2


def test_a_study_joins_its_parts(project, command, monkeypatch):
    monkeypatch.setattr(bundled, "STUDIES", project)
    Path("trial").mkdir()
    Path("trial/a.toml").write_text('title = "Side"\nhorizon = 20\nagent = "fixed"')
    main = 'title = "Main"\nmain = true\nhorizon = 30\nagent = "uniform"\n'
    Path("trial/b.toml").write_text(main)
    assert command("reproduce", "trial", "--print-spec")[1].startswith(main)
    assert "trial/a  Side" in command("list")[1]
    assert "nearest is 'trial'" in command("reproduce", "trail")[2]

    assert command("reproduce", "trial", "--out", "out")[0] == 0
    assert pd.read_csv("out/summary.csv")[["part", "agent"]].values.tolist() == [
        *(["b", "uniform"], ["a", "fixed"])
    ]
    Path("out/regret.png").unlink()
    assert command("plot", "out")[0] == 0
    assert Path("out/regret.png").read_bytes() == Path("out/b/regret.png").read_bytes()
    study = dpbandit.load("out")
    assert study.runs.groupby("part")["round"].max().to_dict() == {"a": 20, "b": 30}
    assert study.plot().get_suptitle() == "Main"


def test_help_loads_no_heavy_library():
    arguments = [sys.executable, "-X", "importtime", "-m", "dpbandit", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "reproduce" in done.stdout
    assert "typer" in loaded
    assert loaded.isdisjoint({"numba", "pandas", "scipy", "matplotlib", "pyarrow"})


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[3] / "docs/guide/results.md").read_text("utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert names["by_seed"].shape == (5, 2)
    assert Path("error.pdf").read_bytes().startswith(b"%PDF")


def test_tick_labels_do_not_touch(run):
    results = run("mine.py:Noisy", horizon=[100, 110, 120, 3000], every_agent={"epsilon": [1, 2]})
    figure = results.plot(x="horizon", xmin=105)
    figure.draw_without_rendering()
    assert list(figure.axes[0].lines[0].get_xdata()) == [110, 120, 3000]
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert len(boxes) > 1
    assert all(left.x1 < right.x0 for left, right in itertools.pairwise(boxes))
