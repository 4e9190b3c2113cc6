import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from support.logs import live_options, log_options, population

import dpbandit
from dpbandit import InputError
from dpbandit.environments.log import LogBandit

LOG = {"id": "dpbandit/Log-v0"}


def run(environment, agents, seeds=3, **keys):
    spec = {"seeds": seeds, "environment": environment, "agent": [{"name": agents}], **keys}
    return dpbandit.run(spec, jobs=1, progress=False)


@pytest.mark.parametrize("skewed", [False, True])
def test_replay_matches_live_play_and_its_intervals_cover(skewed):
    agents, logs = ["fixed", "linucb", "dp-cfw"], 30
    summaries = [
        run(
            LOG | log_options(population(3000, log, skewed=skewed)),
            agents,
            list(range(4 * log, 4 * log + 4)),
        ).summary
        for log in range(logs)
    ]
    table = {"id": "dpbandit/Table-v0", "resample": True, **live_options(summaries[0].horizon[0])}
    live = run(table, agents, 120).runs.groupby("agent").reward.agg(["mean", "sem"]).loc[agents]
    means, low, high = (
        np.array([summary[f"reward_{part}"] for summary in summaries])
        for part in ("mean", "ci_low", "ci_high")
    )
    error = np.hypot(means.std(0, ddof=1) / np.sqrt(logs), live["sem"])
    assert (np.abs(means.mean(0) - live["mean"]) < 3.5 * error).all()
    truth = live["mean"].to_numpy()
    assert (((low < truth) & (truth < high)).mean(0) >= 0.83).all()
    assert ((high - means).mean(0) < 4.5 * means.std(0, ddof=1)).all()


class Leader:
    """Plays the arm that has earned most so far, or that the context's sign suggests."""

    def __init__(self, problem, *, seed):
        self.totals = np.zeros((2, problem.arms))

    def act(self, context):
        return int(self.totals[int(context[0] > 0)].argmax())

    def learn(self, context, arm, reward):
        self.totals[int(context[0] > 0), arm] += reward - 0.6


@pytest.mark.parametrize("agent", [Leader, "dp-cfw"])
def test_every_loop_replays_alike(agent):
    options = log_options(population(3000, 0, skewed=True))
    blocks, steps = (run(LOG | options, agent, 2, record=r) for r in ([], ["info.accepted"]))
    columns = ["horizon", "reward_mean", "reward_ci_low"]
    pd.testing.assert_frame_equal(blocks.summary[columns], steps.summary[columns])


def test_the_episode_ends_with_the_last_accepted_round():
    frame = population(3000, 0).assign(reward=np.arange(3000))
    env = LogBandit(**log_options(frame))
    env.reset(seed=0)
    rows, truncated = [], False
    while not truncated:
        _, reward, _, truncated, info = env.step(1)
        assert "regret" not in info
        rows += [int(reward)] * info["accepted"]
    assert len(set(rows)) == len(rows) == env.problem.horizon
    assert set(frame.action[rows]) == {1}
    with pytest.raises(InputError, match="is over"):
        env.step(1)


def test_the_horizon_depends_on_the_floor_and_the_rows_alone():
    horizons = {LogBandit(**log_options(population(9000, seed))).problem.horizon for seed in (0, 1)}
    assert horizons == {int(3000 - 4.7534 * np.sqrt(9000 * 2 / 9))}


def test_results_show_the_baselines_and_the_rows_used():
    frame = population(30_000, 0, skewed=True)
    results = run(LOG | log_options(frame), "fixed")
    row = results.summary.iloc[0]
    assert (row.source, row.rows_used) == ("replay", row.horizon / 30_000)
    assert row.logging_reward / row.horizon == pytest.approx(frame.reward.mean())
    assert (
        row.best_fixed_reward_ci_low < frame.r1.mean() * row.horizon < row.best_fixed_reward_ci_high
    )
    assert row.best_fixed_reward_ci_high - row.best_fixed_reward < 0.03 * row.horizon
    assert "| best fixed arm | logging policy | rows used |" in results.to_markdown()
    assert not [name for name in results.curves if "group" in name or name == "residuals"]
    for keys in ({}, {"per_round": True}):
        labels = {line.get_label() for line in results.plot(**keys).axes[0].lines}
        assert {"logging policy", "best fixed arm", "uniform play"} < labels


def test_a_log_with_few_clicks_says_that_it_separates_nothing(tmp_path):
    rng, rows = np.random.default_rng(0), 10_000
    log = {"time": pd.date_range("2020-01-01", periods=rows, freq="61s", tz="UTC")}
    log |= {"item": rng.integers(34, size=rows), "click": np.arange(rows) % 218 == 0}
    pd.DataFrame(log).to_csv(path := tmp_path / "log.csv.gz")
    options = {"path": path, "action": "item", "reward": "click", "propensity": 1 / 34}
    results = run(LOG | options, ["fixed", "linucb"])
    assert "cannot separate the agents: only 46 of its 10,000 rows" in results.to_markdown()
    assert (results.summary.reward_ci_high > results.summary.reward_mean + 2).all()
    assert "cannot separate the agents" in LogBandit(**options, model=True).describe()


def test_a_cost_is_a_negative_reward():
    options = log_options(population(3000, 0)) | {"link": "identity"}
    gains = run(LOG | options, "fixed").summary
    options["cost"] = options.pop("reward")
    assert run(LOG | options, "fixed").summary.reward_mean[0] == -gains.reward_mean[0]


def test_a_test_that_assigns_people_has_intervals_by_person():
    """Twenty copies of each row say no more than the row does."""
    frame = population(900, 0).assign(who=range(900))
    once, copied = (
        run(LOG | log_options(rows) | {"id_column": "who"}, "fixed", 20).summary.iloc[0]
        for rows in (frame, frame.loc[frame.index.repeat(20)])
    )
    margins = [(row.reward_ci_high - row.reward_mean) / row.horizon for row in (once, copied)]
    assert margins[1] == pytest.approx(margins[0], rel=0.25)


def test_it_passes_gymnasiums_checker():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make("dpbandit/Log-v0", **log_options(population(900, 0))).unwrapped)


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        (("p", 0), {}, "row 6 has '0.0' in column 'p', which is no propensity"),
        (("p", 1.2), {}, "row 6 has '1.2' .* no propensity"),
        (("p", None), {}, "row 6 .* missing"),
        (("p", 1e-4), {}, "almost nothing.* row 6"),
        (("action", 7), {}, "row 6 has '7' .* not among arms"),
        (("p", 0.1), {"floor": 0.2}, "above the propensity of row 6"),
        (None, {"floor": 1e-4}, "almost nothing.* floor"),
        (None, {"propensity": 0.5}, "do not fit the actions"),
        (None, {"propensity": 0.1}, "do not fit the actions"),
        (None, {"arms": [0, 1, 2, 3]}, "'3' is logged in 0 of"),
        (None, {"propensity": 0}, "above 0"),
        (None, {"propensity": 1.5}, "below 1"),
        (None, {"propensity": None}, "needs propensity"),
        (None, {"cost": "r0"}, "reward or its cost"),
        (None, {"horizon": 1000}, "nearest valid value is 877.* model = true"),
    ],
)
def test_a_faulty_log_is_refused_with_the_row_or_the_cause(cell, options, message):
    frame = population(3000, 0)
    if cell:
        frame.loc[5, cell[0]] = cell[1]
    with pytest.raises(InputError, match=message):
        LogBandit(**log_options(frame) | options)
