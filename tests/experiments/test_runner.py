"""The harness plays what a hand-written loop plays, and reports it rightly."""

import random

import gymnasium as gym
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dpbandit
from dpbandit import plugins
from dpbandit.agents.fixed import Fixed
from dpbandit.environments.linear import LinearBandit
from dpbandit.registry import registered_agents

AGENTS = [*sorted(registered_agents()), "mine.py:Greedy"]
pytestmark = pytest.mark.usefixtures("project")


def by_hand(name, env, seed, horizon):
    """The arms, and the running totals of reward, regret and uniform play's regret."""
    context, _ = env.reset(seed=seed)
    agent = dpbandit.make_agent(name, env, seed=seed, horizon=horizon)
    arms, rows = [], []
    for _ in range(horizon):
        context = context.copy()
        arms.append(agent.act(context))
        following, reward, ended, _, info = env.step(arms[-1])
        agent.learn(context, arms[-1], reward)
        rows.append((reward, info.get("regret", np.nan), info.get("uniform_regret", np.nan)))
        context = env.reset()[0] if ended else following
    return np.array(arms), np.cumsum(rows, axis=0), agent


class Censored(LinearBandit):
    """Only the given arm of each round has a reward."""

    def __init__(self, chosen, horizon):
        super().__init__(dim=10, arms=3, horizon=horizon)
        self.chosen = np.array(chosen)

    def draw(self, n):
        contexts, means, rewards = super().draw(n)
        chosen = self.chosen[self.rounds_drawn : self.rounds_drawn + n, None]
        return contexts, means, np.where(np.arange(3) == chosen, rewards, np.nan)


@pytest.mark.parametrize("name", AGENTS)
def test_the_harness_chooses_the_loops_arms_and_reads_no_other_reward(run, name):
    horizon = 4500  # more than one block
    env = gym.make("dpbandit/Linear-v0", dim=10, arms=3, horizon=horizon)
    arms, totals, _ = by_hand(name, env, 7, horizon)
    assert totals[-1, 1] > 0
    for environment in ({"dim": 10, "arms": 3}, {"id": Censored, "chosen": [arms.tolist()]}):
        curves = run(name, environment=environment, horizon=horizon, seeds=[7]).curves
        recorded = curves[["reward", "regret", "uniform_regret"]]
        np.testing.assert_array_equal(recorded, totals[curves["round"] - 1])


def test_measures_are_those_of_the_round_named_and_change_no_arm(run):
    recorded = run("lasso", record=["estimation_error", "estimate"], checkpoints=4, seeds=[0])
    assert recorded.curves["regret"].equals(run("lasso", seeds=[0]).curves["regret"])
    assert list(recorded.estimates["round"]) == [1, 2, 5, 10, 20, 50, 100, 150, 200]

    env = gym.make("dpbandit/Linear-v0", dim=10, horizon=200)
    estimate = by_hand("lasso", env, 0, 200)[2].estimate
    np.testing.assert_array_equal(recorded.estimates["estimate"].iloc[-1], estimate)
    errors = np.sqrt(((estimate - env.unwrapped.parameter) ** 2).sum(axis=1))
    assert recorded.runs["estimation_error"].item() == pytest.approx(errors.mean())

    own = run("mine.py:Greedy", "mine.py:Careless", record=["work"]).curves.dropna(subset="work")
    assert set(own["agent"]) == {"Greedy"}
    assert (own["work"] == 2 * own["round"]).all()
    assert (own.groupby("seed")["seconds"].diff().dropna() > 0).all()


def test_no_wrapper_or_override_is_bypassed(run):
    class Contrary(Fixed):
        def act(self, context):
            return 1 - super().act(context)

    class Generous(LinearBandit):
        def step(self, action):
            context, reward, *rest = super().step(action)
            return context, reward + 1, *rest

    def reward(agent, **environment):
        return run(agent, environment={"dim": 10} | environment).runs["reward"].to_numpy()

    plain = reward("fixed")
    np.testing.assert_array_equal(reward("fixed", id="mine.py:doubled"), 2 * plain)
    np.testing.assert_allclose(reward("fixed", id=Generous), plain + 200)
    np.testing.assert_array_equal(reward(Contrary), reward({"name": "fixed", "arm": 1}))


@pytest.mark.parametrize("length", [1, 7, 1000])
def test_a_foreign_environment_without_regret_shows_reward(run, project, length):
    environment = {"id": "mine.py:Signs", "length": length}
    results = run("mine.py:Greedy", "uniform", environment=environment, record=["steps"])
    greedy, uniform = results.summary.to_dict("records")
    assert np.isnan(greedy["regret_mean"])
    assert greedy["reward_mean"] > 190
    assert greedy["uniform_reward"] == uniform["reward_mean"] == pytest.approx(100, abs=20)
    assert "reports no regret" in " ".join(repr(results).split())

    steps = np.arange(200) % length + 1
    assert (greedy["steps_mean"], greedy["steps_total_mean"]) == (steps[-1], steps.sum())
    env = plugins.load("mine.py:Signs")(length)
    assert results.runs["reward"][0] == by_hand("mine.py:Greedy", env, 0, 200)[1][-1, 0]


def test_uniform_play_is_run_where_the_environment_does_not_report_it(run):
    summary = run("fixed", "uniform", environment={"id": "mine.py:Signs", "regret": True}).summary
    assert list(summary["uniform_regret"]) == [summary["regret_mean"][1]] * 2


def test_a_registered_gymnasium_id_and_an_instance_run_alike(run):
    named = run("uniform", environment={"id": "MountainCar-v0"}, horizon=450).runs
    assert list(named["reward"]) == [-450] * 3
    made = gym.make("dpbandit/Linear-v0", dim=10, horizon=200)
    assert run("uniform", environment=made).runs["regret"].equals(run("uniform").runs["regret"])


def test_a_plugin_does_not_share_a_foreign_environments_stream():
    env = plugins.load("mine.py:Signs")()
    (context,), _ = env.reset(seed=0)
    assert context == np.random.default_rng(0).uniform(-1, 1)
    first, again = (dpbandit.make_agent("mine.py:Greedy", env, seed=0, horizon=9) for _ in "ab")
    assert first.rng.uniform(-1, 1) == again.rng.uniform(-1, 1) != context


def test_a_table_gives_its_own_horizon_and_takes_flat_lists(run, project):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
    frame["y"] = np.where(frame["a"] > 0, "yes", "no")
    frame.to_parquet("rows.parquet")
    options = {"label": "y", "features": ["a", "b"]}
    horizon = gym.make("dpbandit/Table-v0", path=frame, **options).unwrapped.problem.horizon
    options["id"] = "dpbandit/Table-v0"
    given, read = (
        run("lasso", environment=options | {"path": path}, horizon=None).runs
        for path in (frame, "rows.parquet")
    )
    assert list(given["round"]) == [horizon] * 3
    assert given["regret"].equals(read["regret"])
    with pytest.raises(dpbandit.InputError, match="horizon"):
        run("lasso", environment=options | {"path": frame}, horizon=301)


def test_intervals_and_paired_differences_are_students(run):
    results = run("lasso", "uniform", seeds=6)
    lasso, uniform = (group["regret"].to_numpy() for _, group in results.runs.groupby("agent"))
    row = results.summary.iloc[1]
    expected = stats.ttest_1samp(uniform, 0).confidence_interval()
    assert (row["regret_ci_low"], row["regret_ci_high"]) == pytest.approx(expected)
    expected = stats.ttest_rel(uniform, lasso).confidence_interval()
    for found in (row, results.differences.iloc[0]):
        assert found["versus"] == "lasso"
        assert (found["difference_ci_low"], found["difference_ci_high"]) == pytest.approx(expected)


def test_agents_are_paired_only_at_one_budget_on_one_stream(run):
    noisy = {"name": "mine.py:Noisy", "epsilon": [1, 2]}
    elsewhere = {"name": "fixed", "environment": {"noise": 1}}
    pairs = run(noisy, noisy | {"label": "twin"}, "uniform", elsewhere).differences
    assert list(pairs["agent"]) == ["twin"] * 2 + ["uniform"] * 4
    assert list(pairs["epsilon"]) == [1, 2] * 3
    assert list(pairs["difference_mean"][:2]) == [0, 0]


def test_a_cell_run_alone_equals_the_sweeps(run):
    noisy = {"name": "mine.py:Noisy", "epsilon": [1, 2]}
    sweep = run("lasso", noisy, environment={"dim": [10, 12]}).runs
    alone = run(noisy | {"epsilon": 2}, environment={"dim": 12}, seeds=[2]).runs
    cell = sweep.query("agent == 'Noisy' and dim == 12 and epsilon == 2 and seed == 2")
    assert cell["regret"].item() == alone["regret"].item()


def test_global_state_is_unchanged_and_a_careless_plugin_repeats(run, project):
    def state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return numpy_state[1].tolist(), numpy_state[2], random.getstate(), dict.copy(mpl.rcParams)

    before = state()
    first = run("mine.py:Careless", out=project / "out")
    first.plot()
    assert state() == before
    np.random.random()  # noqa: NPY002
    assert run("mine.py:Careless").runs["regret"].equals(first.runs["regret"])


def test_a_failing_agent_is_named_and_the_rest_is_kept(run):
    message = r"'Broken' failed in round 42 with seed 1: RuntimeError: out of ideas \(mine.py, line"
    with pytest.raises(dpbandit.RunError, match=message) as caught:
        run("mine.py:Broken", "uniform")
    summary = caught.value.results.summary
    assert summary[["seeds", "status"]].values.tolist() == [[2, "failed"], [3, "ok"]]


@pytest.mark.parametrize("name", ["fixed", "mine.py:Careless"])
def test_a_chosen_reward_that_is_nan_fails_in_its_round(run, name):
    class Spoilt(LinearBandit):
        def draw_rewards(self, means):
            return np.where(np.arange(len(means))[:, None] == 9, np.nan, means)

    with pytest.raises(dpbandit.RunError, match=r"in round 10 with seed 0: the reward is nan"):
        run(name, environment=Spoilt)


def test_a_cell_that_is_too_large_is_skipped_but_a_lone_one_is_refused(run):
    summary = run("mine.py:Huge", "uniform", environment={"dim": [10, 11]}).summary
    assert list(summary["seeds"]) == [3, 3, 0, 3]
    assert summary["status"][2].startswith("skipped: Huge would need 1,000,000,000.0 GB")
    with pytest.raises(dpbandit.InputError, match="would need"):
        run("mine.py:Huge", environment={"dim": 11})


@pytest.mark.parametrize("tune", [True, {"rate": [0.0, 0.2]}])
def test_tuning_chooses_for_each_setting_on_other_seeds(run, tune):
    keys = {"environment": {"dim": [10, 12]}, "seeds": [0, 1_000_000]}
    results = run({"name": "mine.py:Greedy", "tune": tune}, tuning_seeds=2, **keys)
    assert results.manifest.tuning_seeds == [1_000_001, 1_000_002]
    assert list(results.summary["tuned"]) == ["rate = 0.2"] * 2
    assert results.runs["regret"].equals(run("mine.py:Greedy", **keys).runs["regret"])

    keys["seeds"] = results.manifest.tuning_seeds
    direct = run({"name": "mine.py:Greedy", "rate": [0.0, 0.2]}, **keys).summary
    assert list(results.tuning["score"]) == list(direct["regret_mean"])
    assert list(results.tuning["chosen"]) == [False, True] * 2


def test_tuning_maximises_reward_where_there_is_no_regret(run):
    results = run({"name": "mine.py:Greedy", "tune": True}, environment="mine.py:Signs")
    assert results.summary["tuned"].item() == "rate = 0.2"
