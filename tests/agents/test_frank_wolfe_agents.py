import math

import gymnasium as gym
import numpy as np
import pytest
from support.episodes import play_episode

import dpbandit
from dpbandit.agents.offline import Offline
from dpbandit.optim import NoisySGD, SmoothedFrankWolfe, StreamingFrankWolfe


def play(name, kind="Linear", setting=None, seed=0, **options):
    """The agent after a whole episode, its environment, and its regret over uniform play's."""
    agent, env, regrets, uniform = play_episode(name, kind, setting, seed, **options)
    return agent, env, regrets.sum() / uniform if uniform else 0


@pytest.mark.parametrize("layout", ["per-arm", "shared"])
@pytest.mark.parametrize("p", [1, 1.5, 2, math.inf])
def test_dp_hdb_falls_far_below_uniform_play_with_a_large_budget(p, layout):
    setting = {"dim": 8, "sparsity": 3, "horizon": 200_000, "layout": layout, "norm_order": p}
    assert play("dp-hdb", setting=setting, p=p, epsilon=100)[2] < 0.2


@pytest.mark.parametrize("kind", ["Linear", "Logistic", "Poisson"])
@pytest.mark.parametrize("layout", ["per-arm", "shared"])
@pytest.mark.parametrize("name", ["dp-fw", "fw"])
def test_greedy_agents_learn_every_link(name, layout, kind):
    setting = {"dim": 20, "horizon": 30_000, "layout": layout, "norm": 3}
    assert play(name, kind, setting)[2] < 0.25


@pytest.mark.parametrize("p", [1, 1.5])
def test_dp_fw_in_the_papers_setting(p):
    """Uniform play costs about 970 here, so a fifth of it is under 200."""
    assert np.mean([play("dp-fw", seed=seed, p=p, delta="1/T")[2] for seed in range(5)]) < 0.2


@pytest.mark.parametrize("epsilon", [1, 8, math.inf])
def test_dp_fw_does_not_settle_on_the_first_arm_to_pay(epsilon):
    setting = {"dim": 30, "horizon": 20_000, "contexts": "uniform", "normalise": "none"}
    ratios = [play("dp-fw", setting=setting, seed=seed, epsilon=epsilon)[2] for seed in range(8)]
    assert np.mean(ratios) < 0.4


@pytest.mark.parametrize(
    ("name", "maker", "method"),
    [
        ("dp-hdb", StreamingFrankWolfe, "update_many"),
        ("dp-fw", SmoothedFrankWolfe, "update_many"),
        (Offline, NoisySGD, "fit"),
    ],
)
def test_on_one_arm_an_agent_is_its_optimizer(name, maker, method):
    options = {"mechanism": "blt"} if name == "dp-fw" else {}
    agent, env, _ = play(name, "Regression", {"horizon": 2000}, p=1.5, **options)
    env.reset(seed=0)
    block = env.next_block()
    optimizer = maker(10, 2000, p=1.5, radius=2, reward_bound=1.15, seed=0)
    getattr(optimizer, method)(block.contexts, block.rewards[:, 0])
    assert agent.estimate[0] == pytest.approx(optimizer.estimate, abs=1e-9)


def test_subopt_is_excess_risk_over_the_zero_vectors():
    env = gym.make("dpbandit/Regression-v0", p=math.inf, dim=6).unwrapped
    env.reset(seed=0)
    rows, truth = env.draw(200_000)[0], env.parameter[0]
    assert truth.tolist() == [1, 1, 1, 1, 1, 0]
    estimate = np.linspace(-1, 2, 6)
    sampled = np.mean((rows @ (estimate - truth)) ** 2) / np.mean((rows @ truth) ** 2)
    assert env.measures(estimate)["subopt"] == pytest.approx(sampled, rel=0.01)


def test_dp_hdb_pulls_in_turn_for_the_papers_number_of_rounds():
    env = gym.make("dpbandit/Linear-v0", arms=3).unwrapped
    env.reset(seed=0)
    block = env.next_block()
    arms = dpbandit.make_agent("dp-hdb", env, seed=0).play(block.contexts, block.rewards)
    forced = 3 * math.ceil(math.log(50 * 10_000) * math.log(10_000))
    assert arms[:forced].tolist() == [0, 1, 2] * (forced // 3)
    assert arms[forced : forced + 9].tolist() != [0, 1, 2] * 3


@pytest.mark.parametrize(("margin", "arm"), [(0.1, 0), (10, 1)])
def test_frozen_estimates_screen_the_arms(margin, arm):
    env = gym.make("dpbandit/Linear-v0", dim=1)
    agent = dpbandit.make_agent("dp-hdb", env, epsilon=math.inf, forced_pulls=50, margin=margin)
    for t in range(3000):  # arm 0 is better until the estimates freeze, and then worse
        agent.learn([1], t % 2, 0.5 if (t % 2 == 0) == (t < 100) else -0.5)
    assert agent.act([1]) == arm


@pytest.mark.parametrize("p", [1, 1.5, 2])
@pytest.mark.parametrize("name", ["dp-hdb", "dp-fw"])
def test_releases_do_not_show_which_arm_took_a_zero_gradient(name, p):
    env = gym.make("dpbandit/Linear-v0", dim=30)
    options = {"mechanism": "blt"} if name == "dp-fw" else {}
    agents = [dpbandit.make_agent(name, env, p=p, seed=0, **options) for _ in range(2)]
    for _ in range(2000):
        for arm, agent in enumerate(agents):
            agent.learn(np.zeros(30), arm, 0)
    first, second = (agent.estimate for agent in agents)
    assert np.array_equal(first, second)
    assert first.any(axis=1).all()
    assert not np.array_equal(*first)


@pytest.mark.parametrize("p", [1, 1.1, 1.5, 2, 3, math.inf])
@pytest.mark.parametrize("name", ["dp-hdb", "dp-fw"])
def test_single_rounds_and_blocks_agree_to_the_last_bit(name, p):
    setting = {"dim": 37, "arms": 3, "horizon": 1500}
    blocked, env, _ = play(name, setting=setting, p=p)
    agent, (context, _) = dpbandit.make_agent(name, env, seed=0, p=p), env.reset(seed=0)
    for _ in range(1500):
        arm = agent.act(context)
        following, reward, *_ = env.step(arm)
        agent.learn(context, arm, reward)
        context = following
    assert np.array_equal(agent.estimate, blocked.estimate)
