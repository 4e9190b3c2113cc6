import gzip

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from dpbandit import InputError
from dpbandit.cli import app
from dpbandit.experiments.scoreboard.rows import rows
from dpbandit.experiments.scoreboard.scores import Scoreboard, geometric_mean


@pytest.mark.parametrize("name", [name for name, row in rows().items() if row.options()])
def test_uniform_play_costs_what_the_row_says(name):
    row = rows()[name]
    horizon = row.environment.get("horizon", 10_000)
    env, regrets = gym.make(**row.options() | {"horizon": 100}).unwrapped, []
    for seed in range(40):
        env.reset(seed=seed)
        regrets.append(env.next_block().uniform_regrets.mean())
    assert horizon * np.mean(regrets) == pytest.approx(row.uniform, rel=0.15)


def test_the_command_prints_ratios_and_names_what_it_skips(tmp_path):
    table = "risky,decline,accept\n" + "no,0,1\nyes,0,1\n" * 200
    (tmp_path / "rare-loss.csv.gz").write_bytes(gzip.compress(table.encode()))
    chosen = [f"--row={name}" for name in ("5-intercepts", "rare-loss", "adult")]
    options = ["--agent=fixed", "--seeds=2", "--first-seed=7", "--jobs=1", f"--tables={tmp_path}"]
    output = CliRunner().invoke(app, ["scoreboard", *chosen, *options]).stdout
    lines = {line.split()[0]: line.split()[1:] for line in output.splitlines()}
    # The first arm lies 0.6 below the best for 10,000 rounds, and declines 380 good rows.
    assert float(lines["5-intercepts"][-1]) == pytest.approx(6000 / 303, abs=0.05)
    assert lines["rare-loss"] == ["14,581", "380", "±", "0", "0.03"]
    assert float(lines["geometric"][1]) == round((6000 / 303 * 380 / 14581) ** 0.5, 2)
    assert "adult (adult.csv)" in " ".join(output.split())


def test_the_geometric_means_interval_covers_95_percent():
    rng, means = np.random.default_rng(0), np.array([0.5, 2, 3])
    draws = means * rng.gamma(9, 1 / 9, (2000, 20, 3))
    covered = [low < stats.gmean(means) < high for _, low, high in map(geometric_mean, draws)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_bad_choices_are_named(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        Scoreboard([tmp_path / "absent"])
    with pytest.raises(InputError, match="nearest is 'paper'"):
        Scoreboard(names=["papers"])
    with pytest.raises(InputError, match=r"no row is left .*adult\.csv"):
        Scoreboard([tmp_path], ["adult"])
    with pytest.raises(InputError, match="epsilon must be one value"):
        Scoreboard().spec(["dp-ucb"], range(2), {"epsilon": [1, 2]})
