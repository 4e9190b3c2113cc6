"""Every agent that learns, on problems in odd units, with rare rewards, or with many arms."""

import gymnasium as gym
import numpy as np
import pytest
from support import awkward
from support.awkward import Lottery, Offers, regret_shares

import dpbandit
from dpbandit.registry import agent_class, registered_agents

# The paper's recursion has no intercept and no centring, and stays as the paper has it.
LEARNERS = sorted(set(registered_agents()) - {"uniform", "fixed", "dp-hdb", "fw"})
PRIVATE = [
    name for name in LEARNERS if "epsilon" in dpbandit.checks.option_names(agent_class(name))
]
CENTRAL = [name for name in LEARNERS if name != "ldp-sgd"]


def shares(name, env, seeds=3, epsilon=1):
    """At a budget where each kind of privacy can learn."""
    options = {"epsilon": max(epsilon, 6) if name == "ldp-sgd" else epsilon}
    return regret_shares(name, env, range(seeds), **options if name in PRIVATE else {})


@pytest.mark.parametrize("name", LEARNERS)
def test_features_in_their_own_units_are_as_good_as_scaled_ones(name):
    given, scaled = (shares(name, Offers(scaled=scaled)).mean() for scaled in (False, True))
    assert given == pytest.approx(scaled, rel=0.2)
    assert given < 0.2


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(("level", "unit"), [(-5, 1), (1000, 50)])
def test_rewards_of_undeclared_size(name, level, unit):
    assert shares(name, Offers(level=level, unit=unit)).mean() < 0.2


@pytest.mark.parametrize("name", LEARNERS)
def test_scores_are_in_the_given_units(name):
    env = Offers(scaled=False, level=-5, unit=3)
    env.reset(seed=0)
    agent = dpbandit.make_agent(name, env, seed=0, **{"epsilon": 8} if name in PRIVATE else {})
    for _ in range(3):
        block = env.next_block()
        agent.play(block.contexts, block.rewards)
    best = block.regrets.argmin(1)[:200]
    scores = [
        agent.scores(context)[arm] for context, arm in zip(block.contexts, best, strict=False)
    ]
    assert np.std(block.rewards[range(200), best] - scores) < 0.6  # the noise is 0.3
    assert np.mean(block.rewards[range(200), best] - scores) == pytest.approx(0, abs=0.3)


@pytest.mark.parametrize("name", LEARNERS)
def test_features_far_from_zero(name):
    env = gym.make("dpbandit/Linear-v0", dim=10, offset=50, normalise="none", layout="shared")
    assert shares(name, env.unwrapped).max() < 0.3
    assert shares(name, awkward.far_features(), seeds=8).max() < 0.5


@pytest.mark.parametrize("name", LEARNERS)
def test_the_same_rows_every_round(name):
    greedy = name in ("batch-fw", "fliphat")  # they see one row an epoch
    assert shares(name, awkward.same_rows(), 6).mean() < (0.7 if greedy else 1 / 3)


@pytest.mark.parametrize("name", CENTRAL)
@pytest.mark.parametrize("declared", [{}, {"reward_bound": 10}], ids=["undeclared", "declared"])
def test_an_arm_that_pays_rarely_but_well_is_found(name, declared):
    assert shares(name, Lottery(**declared), 8, epsilon=4).mean() < 0.4  # the other arm costs 2


@pytest.mark.parametrize("name", CENTRAL)
def test_a_rare_large_loss_is_avoided(name):
    assert shares(name, awkward.rare_loss(), 8, epsilon=4).mean() < 0.4


@pytest.mark.parametrize("name", CENTRAL)
def test_rare_clicks_are_learned(name):
    assert shares(name, awkward.rare_clicks(), 8, epsilon=4).mean() < 0.5


def test_lasso_keeps_up_with_linucb_among_many_arms():
    lasso, linucb = (shares(name, awkward.many_arms(), 1)[0] for name in ("lasso", "linucb"))
    assert lasso < 2 * linucb < 0.25


@pytest.mark.parametrize("layout", ["per-arm", "shared"])
def test_a_window_lets_lasso_follow_a_change(layout):
    env = gym.make("dpbandit/Linear-v0", change="switch", layout=layout).unwrapped
    whole, recent = (regret_shares("lasso", env, [0], window=w)[0] for w in ("inf", 500))
    assert recent < min(0.08, whole / 3)


@pytest.mark.parametrize("name", sorted(registered_agents()))
def test_a_problem_stands_in_for_an_environment(name):
    problem = dpbandit.Problem(dim=3, arms=2, horizon=50)
    agent = dpbandit.make_agent(name, problem, horizon=9, reward_bound=4)
    assert (agent.problem.dim, agent.problem.horizon, agent.problem.reward_bound) == (3, 9, 4)
    assert not agent.problem.declares("radius")
