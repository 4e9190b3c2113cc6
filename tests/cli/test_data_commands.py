import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from support.logs import population
from typer.testing import CliRunner

import dpbandit
from dpbandit import InputError
from dpbandit.cli import app
from dpbandit.environments.table import TableBandit

LOG = [
    "--action",
    "action",
    "--reward",
    "reward",
    "--propensity",
    "p",
    "--set",
    'features=["x0","x1"]',
]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_describe_shows_each_column_the_arms_and_the_rounds(tmp_path):
    frame = pd.DataFrame({"kg": ["50 kg", "90 kg"] * 200, "city": "Oslo\x1b", "y": [0, 1] * 200})
    frame.to_csv(path := tmp_path / "t.csv")
    text = command("describe", path, "--label", "y", "--set", 'units={kg="kg"}')
    public = TableBandit(frame, "y", drop=["kg"]).public_rows
    for line in (
        '"" +left out: a saved index',
        "kg +number from 50 to 90, scaled linearly",
        r"city +1 category \(Oslo \)",
        "y +label",
        f"1 +{frame.y[public].mean():.1%}",
        "380 rounds, 2 arms, 3 features .*",
    ):
        assert re.search(f"^{line}$", text, re.MULTILINE), line


def test_cost_on_a_log_answers_and_writes_the_spec_that_it_ran(tmp_path):
    population(6000, 0).to_csv(path := tmp_path / "log.csv", index=False)
    arguments = ["cost", path, *LOG, "--out", tmp_path, "--users", 5000, "--seeds", 4, "--jobs", 1]
    text = command(*arguments, "--epsilon", 0.001, "--epsilon", 8)
    assert "At ε = 0.001, dp-cfw does not clearly overtake the best fixed arm within 5,000" in text
    assert re.search("At ε = 8, dp-cfw overtakes the best fixed arm by (500|1,000) users.\n", text)
    assert "not a private release" in text
    assert (tmp_path / "cost.png").read_bytes().startswith(b"\x89PNG")

    spec = tmp_path / "cost.toml"
    summary, again = pd.read_csv(tmp_path / "cost.csv"), dpbandit.run(spec, jobs=1).summary
    np.testing.assert_allclose(summary.reward_mean, again.reward_mean)
    sources = summary.groupby("horizon").source.first()
    assert list(sources) == ["replay", "replay", "replay", "model"]
    last = summary.query("agent == 'linucb'").iloc[-1]
    assert re.search(f"5,000 +model .* {last.reward_mean / 5000:.3f} ", text)

    spec.write_text(edited := spec.read_text().replace("seeds = 4", "seeds = 40"))
    with pytest.raises(InputError, match="has been edited"):
        command(*arguments)
    assert spec.read_text() == edited


def test_cost_on_a_table_resamples_past_its_rows(tmp_path):
    x = np.random.default_rng(0).normal(size=2000)
    pd.DataFrame({'the "x"': x, "a": 1, "b": 0}).to_csv(path := tmp_path / "t.csv", index=False)
    options = ["--users", 4000, "--seeds", 2, "--epsilon", 1, "--out", tmp_path, "--jobs", 1]
    text = command("cost", path, "--rewards", "a,b", "--set", """features=['the "x"']""", *options)
    assert "does not clearly overtake the best fixed arm within 4,000 users, on resampled" in text
    settings = tomllib.loads((tmp_path / "cost.toml").read_text())["setting"]
    assert settings == [{"horizon": [500, 1000, 1900]}, {"horizon": [4000], "resample": True}]
