"""Masks, users, `scores`, `act_many` and other forms of context, for the whole registry."""

import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.episodes import play_episode

from dpbandit import InputError, make_agent
from dpbandit.checks import option_names
from dpbandit.registry import agent_class, registered_agents

AGENTS = sorted(registered_agents())
PRIVATE = [name for name in AGENTS if "epsilon" in option_names(agent_class(name))]
LEARNERS = sorted(set(AGENTS) - {"fixed", "uniform"})


def stream(**options):
    env = gym.make("dpbandit/Linear-v0", **{"dim": 12, "arms": 3, "horizon": 400} | options)
    env.reset(seed=0)
    return env, *env.unwrapped.next_block()[:2]


def build(name, env, **options):
    return make_agent(name, env, seed=0, **({"epsilon": 30} if name in PRIVATE else {}) | options)


@pytest.mark.parametrize("name", sorted(set(AGENTS) - {"fixed"}))
def test_all_arms_are_alike_before_any_reward(name):
    env, contexts, _ = stream()
    agent = build(name, env)
    assert np.bincount([agent.act(contexts[0]) for _ in range(300)], minlength=3).min() > 70


@pytest.mark.parametrize("name", AGENTS)
def test_act_many_is_act_in_turn(name):
    env, contexts, rewards = stream()
    agent = build(name, env)
    agent.play(contexts[:300], rewards[:300])
    twin, masks = pickle.loads(pickle.dumps(agent)), 1 - np.eye(3)[np.arange(400) // 7 % 3]
    assert agent.act_many(contexts).tolist() == [twin.act(context) for context in contexts]
    arms = agent.act_many(sparse.coo_array(contexts), masks)
    assert arms.tolist() == list(map(twin.act, contexts, masks))
    assert masks[range(400), arms].all()
    assert agent.act_many([]).size == 0


@pytest.mark.parametrize("layout", ["per-arm", "shared"])
@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, "Linear") for name in LEARNERS if name not in ("dp-hdb", "dp-fw", "fw")]
    # The other rivals clip skewed residuals so tightly that they fit no mean.
    + [(n, k) for n in ("dp-cfw", "dp-ucb", "lasso", "linucb") for k in ("Logistic", "Poisson")],
)
def test_scores_are_mean_rewards(name, layout, kind):
    level = -0.8 if kind == "Logistic" else 0.5
    setting = {"dim": 3, "sparsity": 1, "horizon": 6000, "intercepts": level, "layout": layout}
    options = {"epsilon": "inf"} if name in PRIVATE else {}
    agent, env, *_ = play_episode(name, kind, setting, **options)
    env.reset(seed=0)
    contexts, means, *_ = env.draw(200)
    played = range(200), agent.act_many(contexts)
    errors = (np.array([agent.scores(context) for context in contexts]) - means)[played]
    assert np.abs(errors).mean() < 0.2 * np.abs(means[played]).mean()


def test_scores_of_an_agent_with_no_intercept():
    agent, env, *_ = play_episode("fw", "Logistic", {"horizon": 500})
    context = env.reset(seed=1)[0]
    assert agent.scores(context) == pytest.approx(1 / (1 + np.exp(-agent.estimate @ context)))


@pytest.mark.parametrize("name", PRIVATE)
@pytest.mark.parametrize("limit", [1, 3])
def test_only_a_users_first_rounds_are_learned(name, limit):
    env, contexts, rewards = stream()
    agent, twin = (build(name, env, rounds_per_user=limit) for _ in range(2))
    users = np.random.default_rng(0).integers(120, size=400)
    for t, user in enumerate(users):
        agent.learn(contexts[t], t % 3, rewards[t, t % 3], user=user if t % 2 else int(user))
        if (users[:t] == user).sum() < limit:
            twin.learn(contexts[t], t % 3, rewards[t, t % 3])
        if t == 200:
            agent = pickle.loads(pickle.dumps(agent))
    assert agent.rounds == twin.rounds < 400
    assert np.array_equal(agent.estimate, twin.estimate)


@pytest.mark.parametrize("name", ["linucb", "fw"])
def test_an_agent_without_privacy_learns_from_every_round(name):
    env, contexts, _ = stream()
    agent = build(name, env)
    for context in contexts[:5]:
        agent.learn(context, 0, 1.0, user="ann")
    assert agent.rounds == 5


def test_refused_calls_change_nothing():
    env, contexts, _ = stream()
    agent, x, bad = build("dp-cfw", env), contexts[0], np.full(12, np.nan)
    agent.learn(x, 0, 1.0, user="ann")
    before = pickle.dumps((agent.acts, agent.rounds, agent.visits))
    calls = [
        (lambda: agent.act(x, [0, 0, 0]), "allows no arm"),
        (lambda: agent.act(x, [0, 1, 2]), "the mask holds 2"),
        (lambda: agent.act(x, [1, 1]), r"the mask has shape \(2,\)"),
        (lambda: agent.act_many([x, x], [[1, 0, 0], [0, 0, 0]]), "allows no arm"),
        (lambda: agent.act_many([x, bad]), r"contexts\[1\]\[0\] is nan"),
        (lambda: agent.act_many(x), "the context has shape"),
        (lambda: agent.scores(bad), "is nan"),
        (lambda: agent.learn(bad, 0, 1.0, user="bo"), "is nan"),
        *[
            (lambda user=user: agent.learn(x, 0, 1.0, user=user), "identifies nobody")
            for user in (np.nan, pd.NA, pd.NaT, "", [1])
        ],
    ]
    for call, message in calls:
        with pytest.raises(InputError, match=message):
            call()
    assert pickle.dumps((agent.acts, agent.rounds, agent.visits)) == before


@pytest.mark.parametrize("layout", ["per-arm", "shared"])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_context_is_its_dense_one(layout, form):
    env, contexts, rewards = stream(layout=layout, contexts="binary", horizon=30)
    agent, dense = build("linucb", env), build("linucb", env)
    for context, arm, payoffs in zip(contexts, dense.play(contexts, rewards), rewards, strict=True):
        assert agent.act(form(context)) == arm
        agent.learn(form(context), arm, payoffs[arm])
    assert np.array_equal(agent.scores(form(contexts[0])), dense.scores(contexts[0]))
