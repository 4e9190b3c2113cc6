"""Agents that share one draw of a stream get the numbers that they would get alone."""

import pytest

import dpbandit
from dpbandit.agents.fixed import Fixed
from dpbandit.environments.linear import LinearBandit
from dpbandit.experiments.parallel.backlog import Backlog
from dpbandit.experiments.planning.plan import Plan
from dpbandit.experiments.spec.schema import read_spec

pytestmark = pytest.mark.usefixtures("project", "no_drawing")
AGENTS = [{"name": "dp-cfw", "epsilon": 1, "label": "a"}, {"name": "dp-cfw", "epsilon": 4}, "fixed"]


@pytest.fixture
def drawn(monkeypatch):
    """The sizes of the blocks that are drawn."""
    sizes, draw = [], LinearBandit.draw
    monkeypatch.setattr(LinearBandit, "draw", lambda env, n: sizes.append(n) or draw(env, n))
    return sizes


def numbers(results, agent):
    rows = results.curves[results.curves["agent"] == agent]
    return rows[["seed", "round", "reward", "regret"]].to_numpy().tolist()


def backlog(*agents, **keys):
    plan = Plan(read_spec({"agent": list(agents), "horizon": 100, **keys}))
    return Backlog({job: [0] for job in plan.jobs.values()})


@pytest.mark.parametrize("record", [[], ["estimation_error"]])
def test_a_sweep_draws_each_stream_once_and_changes_no_number(run, drawn, record):
    keys = {"horizon": 5000, "seeds": 2, "record": record}
    alone = {
        label: run(agent, **keys)
        for label, agent in zip(["a", "dp-cfw", "fixed"], AGENTS, strict=True)
    }
    drawn.clear()
    together = run(*AGENTS, **keys)
    assert sum(drawn) == 4096 + 2 * 5000  # the first block is the trial's
    for label, results in alone.items():
        assert numbers(together, label) == numbers(results, label)


def test_one_agents_failure_leaves_the_others_and_a_rerun_plays_only_it(run, monkeypatch):
    keys, play = {"horizon": 5000, "out": "out"}, Fixed.follow

    def failing(agent, *arguments, **options):
        if agent.rounds:
            raise RuntimeError("out of ideas")
        return play(agent, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Fixed, "follow", failing)
        with pytest.raises(dpbandit.RunError, match=r"'fixed' failed in round 4097") as caught:
            run("fixed", "uniform", **keys)
    kept = caught.value.results.runs
    assert list(kept["agent"]) == ["uniform"] * 3
    resumed, fresh = run("fixed", "uniform", **keys), run("fixed", "uniform", horizon=5000)
    assert set(kept["seconds"]) < set(resumed.runs["seconds"])
    assert all(numbers(resumed, name) == numbers(fresh, name) for name in ("fixed", "uniform"))


def test_plugins_and_large_agents_play_alone():
    assert len(backlog("fixed", "uniform").take().jobs) == 2
    assert len(backlog("mine.py:Greedy", "uniform").take().jobs) == 1
    assert len(backlog("linucb", "lints", environment={"dim": 2200}).take().jobs) == 1


def test_a_group_is_split_so_that_no_worker_is_idle():
    waiting = backlog({"name": "fixed", "arm": [0, 1, 2, 3]}, environment={"arms": 4})
    waiting.spread(2)
    pieces = waiting.take(), waiting.take()
    assert [[job.options["arm"] for job in piece.jobs] for piece in pieces] == [[0, 2], [1, 3]]
    assert waiting.runs == 0
