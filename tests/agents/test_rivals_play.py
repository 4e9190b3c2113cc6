"""Every rival, seen from outside."""

import itertools
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest

import dpbandit
from dpbandit.checks import TooLargeError
from dpbandit.registry import agent_class

OPEN = ["lasso", "linucb", "lints"]
PRIVATE = ["batch-fw", "fliphat", "dp-ucb", "ldp-sgd"]
LAYOUTS = ["per-arm", "shared"]
PAPER_UCB = {"mechanism": "tree", "clip": "worst-case", "width": "worst-case", "shift": 2}
pytestmark = pytest.mark.filterwarnings("error")


def build(name, options=None, **facts):
    problem = dpbandit.Problem(**{"dim": 4, "arms": 3, "horizon": 600} | facts)
    return agent_class(name)(problem, seed=0, **(options or {}))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("kind", "norm"), [("Linear", 1), ("Logistic", 6), ("Poisson", 3)])
@pytest.mark.parametrize("name", OPEN + PRIVATE)
def test_far_below_uniform_play(play, name, kind, norm, layout):
    setting = {"dim": 10, "arms": 3, "horizon": 20_000, "signed": True}
    options = {"epsilon": 8} if name in PRIVATE else {}
    regret, uniform = play(name, kind, setting | {"layout": layout, "norm": norm}, **options)
    assert regret < (0.25 if name in PRIVATE else 0.03) * uniform


@pytest.mark.parametrize("p", [1.1, 1.5, 2, 4, "inf"])
def test_batch_fw_learns_in_every_ball(play, p):
    setting = {"dim": 10, "sparsity": "dense", "signed": True, "norm_order": p}
    regret, uniform = play("batch-fw", "Linear", setting, p=p, epsilon=4)
    assert regret < 0.15 * uniform


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("intercepts", [[0.3, 0, -2], [5.3, 5, 5]])
@pytest.mark.parametrize("name", [*OPEN, "batch-fw", "fliphat"])
def test_intercepts_are_learned(play, name, intercepts, layout):
    setting = {"dim": 20, "arms": 3, "signed": True, "intercepts": intercepts, "layout": layout}
    options = {"epsilon": 4} if name in PRIVATE else {}
    seeds = range(20 if name in PRIVATE else 1)  # noise can put an arm out of play for good
    runs = [play(name, "Linear", setting, seed, **options) for seed in seeds]
    regret, uniform = np.sum(runs, axis=0)
    assert regret < (0.2 if name in PRIVATE else 0.02) * uniform


@pytest.mark.parametrize("name", OPEN + PRIVATE)
def test_defaults_follow_the_reward_scale(play, name):
    small, large = (
        play(name, "Linear", {"dim": 10, "horizon": 2000, "norm": size, "noise": size / 16})
        for size in (1, 256)
    )
    assert large[0] == pytest.approx(256 * small[0], rel=0.02)


@pytest.mark.parametrize(("dim", "most"), [(50, 10), (1000, 15)])
def test_lasso_is_a_strong_yardstick(play, dim, most):
    assert np.mean([play("lasso", "Linear", {"dim": dim}, seed)[0] for seed in range(3)]) < most


def test_worst_case_dp_ucb_needs_a_vast_budget(play):
    regret, uniform = play("dp-ucb", delta="1/T", **PAPER_UCB)
    assert regret == pytest.approx(uniform, rel=0.15)
    regret, uniform = play(
        "dp-ucb", "Linear", {"dim": 5, "signed": True}, epsilon=1000, **PAPER_UCB
    )
    assert regret < 0.25 * uniform


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", OPEN + PRIVATE)
def test_single_rounds_blocks_and_pickles_agree(name, layout):
    env = gym.make("dpbandit/Linear-v0", dim=40, arms=3, horizon=1500, layout=layout).unwrapped
    env.reset(seed=1)
    blocks = [env.next_block()]
    while sum(len(block.rewards) for block in blocks) < 1500:
        blocks.append(env.next_block())
    contexts, rewards = map(np.concatenate, zip(*(block[:2] for block in blocks), strict=True))
    options = {"epsilon": 5} if name in PRIVATE else {}
    single, block = (dpbandit.make_agent(name, env, seed=2, **options) for _ in range(2))
    arms = []
    for t, context in enumerate(contexts):
        arms.append(single.act(context))
        single.learn(context, arms[-1], rewards[t, arms[-1]])
        if t == 700:
            single = pickle.loads(pickle.dumps(single))
    hidden = np.where(np.eye(3)[arms], rewards, np.nan)
    assert block.play(contexts, hidden).tolist() == arms
    np.testing.assert_array_equal(single.estimate, block.estimate)
    assert single.estimate.any()


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("link", ["identity", "logistic", "poisson"])
@pytest.mark.parametrize("name", OPEN + PRIVATE)
def test_extreme_and_degenerate_data_leave_a_finite_estimate(name, link, shared):
    rng = np.random.default_rng(0)
    budgets = [{"epsilon": 20}, {"epsilon": "inf"}] if name in PRIVATE else [{}]
    pools = [[0.0], [1.0], [1e300, -1e308, 1e-320, 0.5, -1.0], [1e300], [1e-300, -1e-160]]
    for options, features, rewards in itertools.product(budgets, pools, pools[1:4]):
        agent = build(name, options, link=link, shared=shared, horizon=120)
        contexts = rng.choice(features, (120, *agent.problem.context_shape))
        for context in contexts[:60]:  # two arms are never played
            agent.learn(context, 1, rng.choice(rewards))
        agent.play(contexts[60:], rng.choice(rewards, (60, 3)))
        assert np.isfinite(agent.estimate).all()


@pytest.mark.parametrize("facts", [{"dim": 1}, {"arms": 1}, {"arms": 1, "shared": True}])
@pytest.mark.parametrize("horizon", [1, 2, 400])
@pytest.mark.parametrize("name", OPEN + PRIVATE)
def test_smallest_problems(name, horizon, facts):
    agent, rng = build(name, horizon=horizon, **facts), np.random.default_rng(0)
    contexts = rng.normal(size=(horizon, *agent.problem.context_shape))
    assert len(agent.play(contexts, rng.normal(size=(horizon, agent.problem.arms)))) == horizon
    assert np.isfinite(agent.estimate).all()


@pytest.mark.parametrize(("epsilon", "horizon"), [(0.05, 20_000), (1, 2000), (50, 100)])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in PRIVATE),
        ("batch-fw", {"p": 2}),
        ("batch-fw", {"p": 2, "intercept_share": 0, "search_share": 0}),
        ("fliphat", {"steps": 3}),
        ("dp-ucb", PAPER_UCB),
    ],
)
def test_the_budget_is_spent_and_not_exceeded(name, options, epsilon, horizon):
    privacy = build(name, options | {"epsilon": epsilon}, horizon=horizon).privacy
    assert 0.97 * epsilon < privacy.spent() <= epsilon * (1 + 1e-12)
    assert privacy.model == ("local" if name == "ldp-sgd" else "joint")


@pytest.mark.parametrize("name", PRIVATE)
def test_no_noise_is_not_called_private(name):
    assert build(name, {"epsilon": math.inf}).privacy.model == "none"


@pytest.mark.parametrize("name", OPEN + PRIVATE)
def test_every_point_of_the_grid_builds(name):
    grid = agent_class(name).grid
    points = [dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values())]
    assert len([build(name, point) for point in points]) >= 6


@pytest.mark.parametrize("name", [*OPEN, "batch-fw", "fliphat", "dp-ucb"])
def test_a_problem_too_large_is_refused_at_once(name):
    with pytest.raises(TooLargeError, match="GB"):
        build(name, dim=1_000_000, horizon=100_000_000)


@pytest.mark.parametrize("name", ["batch-fw", "fliphat"])
def test_a_loose_radius_and_correlated_features_do_not_make_steps_overshoot(play, name):
    setting = {"dim": 60, "signed": True, "correlation": 0.8, "correlation_shape": "equal"}
    options = {"p": 2} if name == "batch-fw" else {}
    regret, uniform = np.sum(
        [play(name, "Linear", setting, seed, epsilon=4, radius=300, **options) for seed in (0, 1)],
        axis=0,
    )
    assert regret < 0.4 * uniform


def test_forced_pulls_recur_as_the_rounds_double():
    agent = build("lasso", {"forced_pulls": 2}, arms=2, horizon=140)
    contexts = np.random.default_rng(0).normal(size=(140, 4))
    arms = agent.play(contexts, np.tile([100.0, 0.0], (140, 1)))
    assert np.flatnonzero(arms)[-6:].tolist() == [29, 31, 61, 63, 125, 127]
