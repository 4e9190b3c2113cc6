import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import special, stats

from dpbandit import InputError, make_agent
from dpbandit.core.problem import problem_of

KINDS = ["Linear", "Logistic", "Poisson"]
LAYOUTS = ["per-arm", "shared"]


def make(kind="Linear", **options):
    return gym.make(f"dpbandit/{kind}-v0", **options).unwrapped


def whole(env, seed=0):
    """Contexts, rewards, regrets and uniform play's regrets of an episode."""
    env.reset(seed=seed)
    blocks = [env.next_block()]
    while sum(len(block.rewards) for block in blocks) < env.problem.horizon:
        blocks.append(env.next_block())
    return [np.concatenate(part) for part in zip(*(block[:4] for block in blocks), strict=True)]


def steps(env, count):
    return [(x.tolist(), *rest) for x, *rest in (env.step(t % 2) for t in range(count))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_gymnasium_accepts_it_alone_and_vectorised(kind, layout):
    check_env(make(kind, layout=layout))
    envs = gym.make_vec(f"dpbandit/{kind}-v0", num_envs=2, layout=layout, horizon=3)
    contexts, _ = envs.reset(seed=0)
    assert not np.array_equal(*contexts)
    assert [envs.step(np.array([0, 1]))[3].all() for _ in range(3)] == [False, False, True]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("contexts", ["normal", "uniform", "binary"])
@pytest.mark.parametrize("normalise", ["none", 1, 1.5, "inf"])
def test_contexts_stay_in_the_observation_space(contexts, normalise):
    env = make(contexts=contexts, normalise=normalise, offset_spread=1, dim=3, horizon=3000)
    check_env(env)
    rows = whole(env)[0]
    assert (np.abs(rows) <= env.observation_space.high).all()
    if normalise != "none":
        assert np.linalg.norm(rows, float(normalise), axis=1) == pytest.approx(1)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("kind", "link"), [("Linear", np.positive), ("Logistic", special.expit), ("Poisson", np.exp)]
)
def test_regret_and_rewards_follow_the_model(kind, link, layout):
    env = make(kind, layout=layout, arms=3, norm=3, intercepts=[0.5, 0, -0.5], horizon=20_000)
    contexts, rewards, regrets, uniform = whole(env)
    linear = contexts @ env.parameter.T
    means = link(linear + np.array([0.5, 0, -0.5]))
    assert regrets == pytest.approx(means.max(1, keepdims=True) - means)
    assert uniform == pytest.approx(regrets.mean(1))
    variance = {"Linear": 0.05**2, "Logistic": means * (1 - means), "Poisson": means}[kind]
    errors = (rewards - means) / np.sqrt(variance)
    assert (errors.mean(), errors.std()) == pytest.approx((0, 1), abs=0.02)


@pytest.mark.parametrize("noise", [0.1, 10])
def test_noise_is_a_standard_deviation(noise):
    env = make(noise=noise)
    contexts, rewards, *_ = whole(env)
    assert (rewards - contexts @ env.parameter.T).std() == pytest.approx(noise, rel=0.02)


@pytest.mark.parametrize(("normalise", "expected"), [("inf", 940), (1, 62)])
def test_uniform_play_scores_what_the_authors_figure_shows(normalise, expected):
    env = make(normalise=normalise)
    score = np.mean([whole(env, seed)[3].sum() for seed in range(50)])
    assert score == pytest.approx(expected, rel=0.07)  # the figure rests on a few seeds


def test_parameters():
    env = make()
    env.reset(seed=1)
    assert np.sort(env.parameter)[:, -6:] == pytest.approx(np.array([[0] + [0.2] * 5] * 2))
    env = make(dim=7, sparsity="dense", weights="normal", norm=2, norm_order=1.5, layout="shared")
    env.reset(seed=1)
    assert env.parameter.all()
    assert np.linalg.norm(env.parameter, 1.5) == pytest.approx(env.problem.radius) == 2
    env = make(weights=[3, -1], support="first", norm="none", dim=3, reveal_norm=True)
    env.reset(seed=1)
    assert (env.parameter.tolist(), env.problem.radius) == ([[3, -1, 0]] * 2, 4)


@pytest.mark.parametrize("shape", ["decaying", "equal"])
def test_correlation(shape):
    options = {"dim": 4, "correlation": 0.6, "correlation_shape": shape, "normalise": "none"}
    options["horizon"] = 200_000
    gaps = np.abs(np.subtract.outer(range(4), range(4)))
    expected = 0.6 ** (gaps if shape == "decaying" else gaps > 0)
    assert np.cov(whole(make(**options))[0].T) == pytest.approx(expected, abs=0.015)
    uniform = whole(make(contexts="uniform", **options))[0]
    assert stats.kstest(uniform[:, 2], "uniform").pvalue > 0.01
    assert whole(make(contexts="binary", density=0.1, **options))[0].mean() == pytest.approx(
        0.1, abs=0.01
    )


@pytest.mark.parametrize("kind", KINDS)
def test_steps_blocks_resets_and_pickles_give_one_stream(kind):
    fresh, used = (make(kind, dim=2000, horizon=200) for _ in range(2))  # several blocks
    fresh.reset(seed=0)
    expected = steps(fresh, 200)
    used.reset(seed=0)
    steps(used, 3)
    used.reset(seed=np.int64(0))
    assert steps(used, 100) + steps(pickle.loads(pickle.dumps(used)), 100) == expected
    contexts, rewards, *_ = whole(make(kind, dim=2000, horizon=300))
    assert [(contexts[t + 1].tolist(), rewards[t, t % 2]) for t in range(199)] == [
        step[:2] for step in expected[:199]
    ]
    with pytest.raises(InputError, match="horizon of 200"):
        fresh.step(0)


@pytest.mark.parametrize("arm", [-1, 2, 0.5, "0", None])
def test_a_bad_arm_is_refused_and_costs_no_round(arm):
    env, other = make(), make()
    for each in (env, other):
        each.reset(seed=0)
    with pytest.raises(InputError, match=f"arm {arm!r} does not exist"):
        env.step(arm)
    assert steps(env, 2) == steps(other, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 0}, "dim = 0 is out of range; the nearest valid value is 1"),
        ({"dim": 10**9}, "nearest valid value is 10,000,000"),
        ({"dim": 10**6, "arms": 1000}, "past the limit"),
        ({"horizon": 2.5}, "horizon = 2.5 must be a whole number"),
        ({"sparsity": 51}, "sparsity = 51 .* 50"),
        ({"noise": -1}, "noise = -1"),
        ({"contexts": "binery"}, "'binery' is unknown; the nearest is 'binary'"),
        ({"intercepts": [1, 2, 3]}, "one number or 2"),
        ({"weights": [0, 0]}, "not all zero"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


class Foreign(gym.Env):
    def __init__(self, shape, high=np.inf):
        self.observation_space = gym.spaces.Box(-1, high, shape)
        self.action_space = gym.spaces.Discrete(3, start=1)


def test_a_foreign_environment_poses_a_problem():
    assert problem_of(Foreign((3, 4)), horizon=9).shared
    image = problem_of(Foreign((5, 4), high=255), horizon=9)
    assert (image.dim, image.shared, image.context_bound, image.radius) == (20, False, 255, 1)
    agent = make_agent("uniform", Foreign((5, 4)), horizon=9, seed=0)
    assert {agent.act(np.ones((5, 4))) for _ in range(50)} == {1, 2, 3}
    with pytest.raises(InputError, match="pass horizon"):
        make_agent("uniform", Foreign((4,)))
    assert problem_of(gym.make("FrozenLake-v1"), horizon=9).dim == 16
    ragged = Foreign((4,))
    ragged.observation_space = gym.spaces.Sequence(gym.spaces.Discrete(2))
    with pytest.raises(InputError, match="does not flatten into a Box"):
        make_agent("uniform", ragged, horizon=9)
