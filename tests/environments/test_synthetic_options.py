import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from dpbandit import InputError, run

SPHERE = {"layout": "shared", "contexts": "sphere", "weights": "normal", "norm_order": 2}


def episode(seed=0, **options):
    """The environment, with its contexts, rewards and regrets."""
    env = gym.make("dpbandit/Linear-v0", **options).unwrapped
    env.reset(seed=seed)
    blocks = []
    while env.rounds_played < env.problem.horizon:
        blocks.append(env.next_block()[:3])
    contexts, rewards, regrets = map(np.concatenate, zip(*blocks, strict=True))
    assert np.abs(contexts).max() <= env.observation_space.high.max()
    return env, contexts, rewards, regrets


def test_rows_are_uniform_in_the_ball_and_on_the_sphere():
    ball = episode(contexts="ball", dim=3)[1]
    assert stats.kstest(np.linalg.norm(ball, axis=1) ** 3, "uniform").pvalue > 0.01
    sphere = episode(contexts="sphere", dim=3)[1]
    assert np.linalg.norm(sphere, axis=1) == pytest.approx(1)
    assert stats.kstest(sphere[:, 0], stats.uniform(-1, 2).cdf).pvalue > 0.01  # Archimedes


def test_truncated_rows_are_conditioned_and_not_clipped():
    env, rows, *_ = episode(contexts="truncated", truncation=1.5, dim=2, correlation=0.5)
    assert env.problem.context_bound == 1.5
    assert stats.kstest(rows[:, 1], stats.truncnorm(-1.5, 1.5).cdf).pvalue > 0.01


def test_a_given_covariance_and_correlation_across_arms():
    covariance = [[4, -1, 0], [-1, 1, 0], [0, 0, 0]]
    options = {"layout": "shared", "dim": 3, "normalise": "none", "horizon": 50_000}
    rows = episode(covariance=covariance, arm_correlation=0.7, **options)[1]
    expected = np.kron([[1, 0.7], [0.7, 1]], covariance)
    assert np.cov(rows.reshape(-1, 6).T) == pytest.approx(expected, abs=0.07)


def test_a_given_parameter_is_used_unscaled():
    parameter = np.array([[1.0, -2.0], [0.0, 0.5]])
    env, contexts, rewards, _ = episode(dim=2, parameter=parameter, noise=0, horizon=50)
    assert rewards == pytest.approx(contexts @ parameter.T)
    assert env.problem.radius == 3


def test_a_spec_takes_a_matrix_as_one_value_and_still_sweeps_noise():
    matrices = {"covariance": [[2, 1], [1, 2]], "parameter": [[1, 0], [1, 0]], "noise": [0, 1]}
    spec = {"horizon": 9, "seeds": 1, "environment": {"dim": 2, **matrices}}
    runs = run(spec | {"agent": [{"name": "uniform"}]}, jobs=1, progress=False).runs
    assert runs[["noise", "regret"]].to_numpy().tolist() == [[0, 0], [1, 0]]


def test_weights_from_any_range():
    options = {"dim": 2000, "sparsity": "dense", "norm": "none", "horizon": 1}
    env = episode(weights="uniform", weight_range=[-3, 1], **options)[0]
    assert stats.kstest(env.parameter[0], stats.uniform(-3, 4).cdf).pvalue > 0.01
    assert env.problem.radius == 6000


def test_fixed_arms():
    first, second = (episode(seed, layout="shared", fixed_arms=True)[1] for seed in (0, 1))
    assert (first == first[0]).all()
    assert (first[0] != second[0]).any()
    given = [[1, 2], [0, -7]]
    assert (episode(layout="shared", dim=2, fixed_arms=given)[1] == given).all()


@pytest.mark.parametrize("layout", ["per-arm", "shared"])
def test_a_gap_is_the_least_lead(layout):
    leads = np.sort(episode(layout=layout, arms=3, gap=0.1, horizon=2000)[3])[:, 1]
    assert 0.1 <= leads.min() < 0.101


def test_the_setting_of_shariff_and_sheffet():
    env, rows, rewards, _ = episode(
        dim=3, arms=4, best=0.75, gap=0.1, noise_shape="signs", **SPHERE
    )
    means = rows @ env.parameter
    assert np.linalg.norm(rows, axis=2) == pytest.approx(1)
    assert means.max(1) == pytest.approx(0.75)
    assert np.bincount(means.argmax(1)) == pytest.approx(2500, rel=0.07)
    others = np.sort(means)[:, :-1].ravel()  # in three dimensions, cosines are uniform
    assert stats.kstest(others, stats.uniform(-0.75, 1.4).cdf).pvalue > 0.001
    assert set(rewards.ravel()) == {-1, 1}
    assert rewards[means > 0.7].mean() == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize(
    ("shape", "law"),
    [
        ("exponential", stats.expon()),
        ("lognormal", stats.lognorm(1)),
        ("student", stats.t(3)),
        ("rare-gain", stats.bernoulli(0.02)),
        ("rare-loss", stats.bernoulli(0.98)),
    ],
)
def test_noise_shapes_are_standardised(shape, law):
    env, contexts, rewards, _ = episode(noise_shape=shape, noise=[0, 2], dim=6, horizon=50_000)
    noise = rewards - contexts @ env.parameter.T
    assert np.abs(noise[:, 0]).max() < 1e-12
    levels = [0.01, 0.3, 0.9, 0.99]
    expected = (law.ppf(levels) - law.mean()) / law.std()
    assert np.quantile(noise[:, 1] / 2, levels) == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize(("change", "at"), [("switch", 5000), ("swap", 123), ("drift", 0)])
def test_a_change_of_parameter(change, at):
    still, unchanged, *_ = episode(noise=0)
    given = {"change_at": at} if change == "swap" else {}
    env, contexts, rewards, regrets = episode(noise=0, change=change, **given)
    first, last = still.parameter, env.parameter
    assert (contexts == unchanged).all()
    assert (first != last).any()
    assert (last == first[::-1]).all() == (change == "swap")
    rounds = np.arange(1, 10_001)[:, None]
    share = rounds / 10_000 if change == "drift" else rounds > at
    means = contexts @ first.T + share * (contexts @ (last - first).T)
    assert np.allclose(rewards, means)
    assert np.allclose(regrets, means.max(1, keepdims=True) - means)
    env.reset(seed=0)
    assert env.measures(first)["estimation_error"] < 1e-3


@pytest.mark.parametrize("dim", [1, 2, 5, 6])
def test_default_arms_differ_in_few_dimensions(dim):
    assert all(episode(seed, dim=dim, horizon=20)[3].any() for seed in range(30))


@pytest.mark.parametrize("kind", ["Linear", "Logistic", "Poisson", "Regression"])
def test_no_render_mode_is_accepted(kind):
    assert gym.make(f"dpbandit/{kind}-v0", render_mode=None).render_mode is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameter": [1, 2]}, r"shape \(1, 2\); .* \(2, 50\)"),
        ({"dim": 2, "covariance": [[1, 2], [2, 1]]}, "eigenvalue -1"),
        ({"covariance": [[1]]}, "50 by 50"),
        ({"arm_correlation": 0.5}, "shared"),
        ({"fixed_arms": True}, "shared"),
        ({"weight_range": [0, 1]}, 'weights = "uniform"'),
        ({"contexts": "ball", "normalise": 2}, "not normalised"),
        ({"gap": 5, "horizon": 5}, "too wide"),
        ({"best": 0.5}, "sphere"),
        ({"best": 2, **SPHERE}, "out of reach"),
        ({"noise_shape": "signs", "intercepts": 3}, "from -1 to 1"),
        ({"noise": [1, 2, 3]}, "one number or 2"),
        ({"change": "swap", "layout": "shared"}, "per-arm"),
        ({"change": "switch", "change_at": 10_000}, "9,999"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        episode(**options)
