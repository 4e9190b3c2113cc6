"""Faults that users have met in other libraries, ruled out for the whole registry."""

import multiprocessing
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest

from dpbandit import InputError, make_agent
from dpbandit.checks import option_names
from dpbandit.registry import agent_class, registered_agents

AGENTS = sorted(registered_agents())
PRIVATE = [name for name in AGENTS if "epsilon" in option_names(agent_class(name))]
ROUNDS = 400
every_agent = pytest.mark.parametrize("name", AGENTS)
both_layouts = pytest.mark.parametrize("layout", ["per-arm", "shared"])


def stream(kind="Linear", **options):
    options = {"dim": 12, "arms": 3, "horizon": ROUNDS, **options}
    env = gym.make(f"dpbandit/{kind}-v0", **options).unwrapped
    env.reset(seed=0)
    return env, *env.next_block()[:2]


def build(name, env, seed=0, **options):
    """With a budget so large that every agent makes releases within a few hundred rounds."""
    return make_agent(name, env, seed=seed, **({"epsilon": 8} if name in PRIVATE else {}) | options)


def loop(agent, contexts, rewards):
    arms = []
    for context, payoffs in zip(contexts, rewards, strict=True):
        arms.append(agent.act(context))
        agent.learn(context, arms[-1], payoffs[arms[-1]])
    return arms


@every_agent
@both_layouts
@pytest.mark.parametrize("kind", ["Linear", "Logistic", "Poisson"])
def test_rounds_blocks_and_pickles_agree_and_read_only_the_chosen_reward(name, layout, kind):
    env, contexts, rewards = stream(kind, layout=layout)
    states = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    whole = build(name, env)
    arms = loop(whole, contexts, rewards)
    hidden = np.where(np.eye(3)[arms] > 0, rewards, np.nan)
    agent, played = build(name, env), []
    for part in np.split(np.arange(ROUNDS), [1, 8, 200, 333]):
        played += agent.play(contexts[part], hidden[part]).tolist()
        agent = pickle.loads(pickle.dumps(agent))
    assert played == arms
    assert np.array_equal(agent.estimate, whole.estimate)
    assert agent.estimate.shape == env.parameter.shape
    assert agent.privacy == whole.privacy
    assert states == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002


@pytest.mark.parametrize("name", sorted(set(AGENTS) - {"fixed", "dp-hdb"}))  # those two are told
def test_ties_are_broken_at_random(name):
    env, contexts, _ = stream()
    firsts = [build(name, env, seed).act(contexts[0]) for seed in range(200)]
    assert np.bincount(firsts, minlength=3).min() > 40


def test_dp_hdb_breaks_ties_at_random_without_its_forced_pulls():
    env, contexts, _ = stream()
    firsts = [build("dp-hdb", env, seed, forced_pulls=0).act(contexts[0]) for seed in range(200)]
    assert np.bincount(firsts, minlength=3).min() > 40


@every_agent
def test_bad_calls_are_refused_and_change_nothing(name):
    env, contexts, rewards = stream()
    agent, clean = build(name, env), build(name, env)
    arms = loop(agent, contexts[:150], rewards[:150])
    good = contexts[0]
    for bad, message in [
        (np.where(np.arange(12) == 5, np.nan, good), r"context\[5\] is nan"),
        (np.where(np.arange(12) == 0, -np.inf, good), r"context\[0\] is -inf"),
        (good[:-1], r"shape \(11,\)"),
        (good[None], r"shape \(1, 12\)"),
        (["a"] * 12, "numbers only"),
    ]:
        with pytest.raises(InputError, match=message):
            agent.act(bad)
        with pytest.raises(InputError, match=message):
            agent.learn(bad, 0, 1.0)
    for arm in (-1, 3, 1.5):
        with pytest.raises(InputError, match=f"arm {arm} does not exist"):
            agent.learn(good, arm, 1.0)
    for reward in (np.nan, np.inf, None, "1"):
        with pytest.raises(InputError, match=f"reward is {reward!r}"):
            agent.learn(good, 0, reward)
    assert arms + loop(agent, contexts[150:], rewards[150:]) == loop(clean, contexts, rewards)
    assert np.array_equal(agent.estimate, clean.estimate)
    with pytest.raises(InputError, match=f"horizon of {ROUNDS}"):
        agent.learn(good, 0, 1.0)


@every_agent
@both_layouts
def test_ordinary_types_give_the_plain_result(name, layout):
    env, contexts, rewards = stream(layout=layout, contexts="binary")
    expected = loop(build(name, env), contexts, rewards)
    frozen = contexts.copy()
    frozen.flags.writeable = False
    strided = np.repeat(contexts, 2, -1)[..., ::2]
    for form in (contexts.tolist(), contexts.astype(int), contexts.astype("f4"), strided, frozen):
        agent = build(name, env, np.int64(0), horizon=np.int64(ROUNDS))
        for context, arm, payoffs in zip(form, expected, rewards, strict=True):
            assert agent.act(context) == arm
            agent.learn(context, np.int64(arm), payoffs[arm])


@pytest.mark.filterwarnings("error")
@every_agent
@pytest.mark.parametrize("link", ["identity", "logistic", "poisson"])
def test_wild_finite_data_leaves_a_finite_estimate(name, link):
    env, contexts, rewards = stream()
    rng = np.random.default_rng(0)
    for sizes in ([0], [1e300], [1e-320], [0, 1, 1.7e308, 1e-200]):
        agent = build(name, env, link=link)
        scale = rng.choice(sizes, (2, ROUNDS, 1))
        agent.play(contexts * scale[0], rewards.clip(-1, 1) * scale[1])
        assert np.isfinite(agent.estimate).all()


def noise_of(name, seed=None):
    """The estimate after every arm has been fed the same users, which noise alone sets apart."""
    env, contexts, rewards = stream(horizon=3 * ROUNDS)
    agent = make_agent(name, env, seed=seed)
    for t in range(3 * ROUNDS):
        agent.learn(contexts[t // 3], t % 3, 0 * rewards[0, 0])
    return agent.estimate


@pytest.mark.parametrize("name", PRIVATE)
def test_noise_is_independent_between_arms_seeds_and_unseeded_forks(name):
    assert len({row.tobytes() for row in noise_of(name, 0)}) == 3
    assert not np.array_equal(noise_of(name, 0), noise_of(name, 1))
    with multiprocessing.get_context("fork").Pool(3, maxtasksperchild=1) as pool:
        assert len({estimate.tobytes() for estimate in pool.map(noise_of, [name] * 3, 1)}) == 3


@pytest.mark.parametrize("name", PRIVATE)
@pytest.mark.parametrize(("epsilon", "delta"), [(0.001, 1e-12), (1, None), (100, 0.5)])
def test_any_budget_runs_and_is_kept(name, epsilon, delta):
    env, contexts, rewards = stream()
    agent = make_agent(name, env, epsilon=epsilon, delta=delta, seed=0)
    agent.play(contexts, rewards)
    assert np.isfinite(agent.estimate).all()
    assert agent.privacy.spent() <= epsilon * (1 + 1e-9)
    assert agent.privacy.model == ("local" if name == "ldp-sgd" else "joint")
    assert make_agent(name, env, epsilon=np.inf).privacy.model == "none"


@every_agent
def test_a_misspelt_option_is_named(name):
    with pytest.raises(InputError, match="no option radios = 2; the nearest is 'radius'"):
        make_agent(name, stream()[0], radios=2)
