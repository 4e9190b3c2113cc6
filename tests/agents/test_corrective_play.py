import itertools
import math

import numpy as np
import pytest
from scipy import special
from support.awkward import Offers, regret_shares
from support.episodes import play_episode

import dpbandit
from dpbandit import InputError
from dpbandit.optim import CorrectiveFrankWolfe

BROAD = {"dim": 80, "arms": 3, "horizon": 20_000, "signed": True, "weights": "uniform"}


def play(kind, options, seed, **agent_options):
    """Each round's regret, and uniform play's in all."""
    episode = play_episode("dp-cfw", kind, options, seed, **agent_options)
    return episode.regrets, episode.uniform


def mean_regret(options, seeds, **agent_options):
    runs = (play("Linear", options, seed, delta="1/T", **agent_options) for seed in range(seeds))
    return np.mean([regrets.sum() for regrets, _ in runs])


@pytest.mark.parametrize(
    ("options", "most"), [({}, 85), ({"arms": 5}, 480), ({"dim": 1000}, 105)], ids=str
)
def test_regret_targets(options, most):
    assert mean_regret(options, 20) <= most


def test_regret_falls_with_epsilon_and_flattens():
    regrets = [mean_regret({}, 8, epsilon=epsilon) for epsilon in (0.3, 1, 5, math.inf)]
    assert all(more > 1.5 * less for more, less in itertools.pairwise(regrets))
    curve = sum(play("Linear", {"horizon": 100_000}, seed)[0] for seed in range(5))
    assert curve[50_000:].sum() < 0.01 * curve.sum()


@pytest.mark.parametrize(
    ("kind", "options", "p"),
    [
        ("Linear", {"sparsity": 1}, 1),
        ("Linear", {"sparsity": 15, "noise": 0.01}, 1),
        ("Linear", {"correlation": 0.9}, 1),
        ("Linear", {"contexts": "uniform", "offset": 3, "normalise": "none"}, 1),
        ("Linear", {"offset_spread": 3, "normalise": "none"}, 1),
        ("Linear", {"contexts": "binary", "density": 0.2}, 1),
        ("Linear", {"intercepts": [50, 50.1, 48]}, 1),
        ("Linear", {"layout": "shared", "contexts": "uniform"}, 1),
        ("Linear", {"layout": "shared", "intercepts": [0.2, 0, -2]}, 1),
        ("Linear", {"layout": "shared", "intercepts": [0.2, 0, -2], "dim": 20}, 2),
        ("Linear", {"correlation": 0.8, "correlation_shape": "equal"}, 1),
        ("Poisson", {"layout": "shared", "arms": 10, "norm": 3}, 1),
        ("Linear", {"dim": 4, "sparsity": 4}, 1),
        ("Linear", {"dim": 30, "sparsity": "dense", "norm_order": 2}, 2),
        ("Linear", {"dim": 20, "sparsity": "dense", "norm_order": "inf"}, math.inf),
        (
            "Linear",
            {"dim": 260, "arms": 2, "horizon": 80_000, "sparsity": "dense", "norm_order": 2},
            2,
        ),
        ("Linear", {"dim": 500}, 1.5),
        ("Logistic", {"norm": 8}, 1),
        ("Poisson", {"norm": 3, "intercepts": 1}, 1),
    ],
    ids=str,
)
def test_one_set_of_defaults_serves_many_problems(kind, options, p):
    runs = [play(kind, BROAD | options, seed, p=p) for seed in range(2)]
    assert sum(regrets.sum() for regrets, _ in runs) < sum(uniform for _, uniform in runs) / 3


def test_sparse_binary_features_cost_under_half_of_uniform_play():
    runs = [play("Linear", BROAD | {"contexts": "binary", "density": 0.05}, s) for s in range(5)]
    assert sum(regrets.sum() for regrets, _ in runs) < sum(uniform for _, uniform in runs) / 2


@pytest.mark.parametrize("layout", ["per-arm", "shared"])
def test_the_released_model_predicts_each_arms_mean(layout):
    truth = np.array([5.1, 5, 4.9])
    setting = BROAD | {"layout": layout, "intercepts": truth}
    agent, env, *_ = play_episode("dp-cfw", setting=setting, radius=2)
    # Greedy play shows an arm only where it is best, so that is where its model is tested.
    env.reset(seed=0)
    contexts, _, regrets, *_ = env.next_block()
    errors = contexts @ (agent.estimate - env.parameter).T + agent.intercept - truth
    assert np.abs(errors[regrets == 0]).mean() < 0.01
    assert agent.intercept[0] > agent.intercept[1] > agent.intercept[2]


def test_wrongly_declared_bounds_cost_little():
    options = BROAD | {"norm": 300, "noise": 15, "intercepts": 1000, "normalise": 1}
    regrets, uniform = play("Linear", options | {"noise": 1}, 0, reward_bound=1, radius=1)
    assert regrets.sum() < uniform / 5


@pytest.mark.parametrize("at", [3000, 10_000, 16_000])
@pytest.mark.parametrize(("memory", "most"), [(math.inf, 800), (3000, 400)])
def test_it_recovers_when_the_arms_swap_their_parameters(at, memory, most):
    setting = {"horizon": 20_000, "change": "swap", "change_at": at}
    assert mean_regret(setting, 8, memory=memory) < most


@pytest.mark.parametrize("shape", ["exponential", "lognormal", "student", "rare-gain", "rare-loss"])
def test_it_comes_to_play_the_best_mean_under_any_noise(shape):
    """Under the skewed shapes, the best median is another arm's for one sign of the gap."""
    for gap in (-0.1, 0.1):
        setting = {"dim": 2, "norm": 0.01, "horizon": 300_000, "intercepts": [0, gap]}
        regrets, _ = play("Linear", setting | {"noise": [0.05, 1], "noise_shape": shape}, 0)
        assert regrets[200_000:].mean() < 0.02


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_rewards_in_other_units_than_declared(unit):
    shares = regret_shares("dp-cfw", Offers(level=10 * unit, unit=unit), range(9))
    assert np.median(shares) < 0.25


def test_features_far_smaller_than_declared():
    setting = {"dim": 50, "p": math.inf, "horizon": 10_000}
    runs = [play_episode("dp-cfw", "Regression", setting, seed, p=math.inf) for seed in range(3)]
    assert np.mean([run.env.measures(run.agent.estimate)["subopt"] for run in runs]) < 0.1


def test_dp_fw_takes_in_every_round():
    agent, rng = dpbandit.make_agent("dp-fw", Offers(), seed=0), np.random.default_rng(0)
    estimates = []
    for t in range(400):
        agent.learn(rng.uniform(-1, 1, 3), t % 3, rng.normal(0, 0.3))
        estimates.append(agent.estimate)
    assert np.diff(estimates[40:], axis=0).all()


def samples(link, n=30_000, dim=12):
    rng = np.random.default_rng(0)
    features, truth = rng.normal(0.5, 1, (n, dim)), np.r_[0.8, -0.5, 0.3, np.zeros(dim - 3)]
    predictions = features @ truth - 0.2
    if link == "identity":
        return features, predictions + rng.normal(0, 0.3, n), truth
    if link == "logistic":
        return features, rng.random(n) < special.expit(predictions), truth
    return features, rng.poisson(np.exp(predictions)), truth


@pytest.mark.parametrize("p", [1, 1.5, math.inf])
@pytest.mark.parametrize("link", ["identity", "logistic", "poisson"])
def test_the_optimizer_finds_the_parameter(link, p):
    features, targets, truth = samples(link)
    optimizer = CorrectiveFrankWolfe(12, len(targets), p=p, radius=3, link=link, seed=0)
    optimizer.update_many(features, targets)
    assert optimizer.estimate == pytest.approx(truth, abs=0.1)
    # Clipping skewed residuals pulls the intercept towards their median.
    assert optimizer.intercept == pytest.approx(-0.2, abs=0.2 if link == "poisson" else 0.1)


@pytest.mark.parametrize("p", [1, 1.001, 1.5, 2, 40, math.inf])
def test_the_estimate_stays_in_a_ball_that_binds_and_moves_only_at_epochs(p):
    features, targets, _ = samples("identity", 3000)
    optimizer, whole = (CorrectiveFrankWolfe(12, 3000, p=p, radius=0.4, seed=1) for _ in range(2))
    moves = set()
    for x, y in zip(features, targets, strict=True):
        before = optimizer.estimate
        optimizer.update(x, y)
        assert np.linalg.norm(optimizer.estimate, p) <= 0.4
        if (optimizer.estimate != before).any():
            moves.add(optimizer.rounds)
    ends = {charge.rounds.stop for charge in optimizer.privacy.mechanisms}
    assert 3 < len(moves & ends) == len(moves)
    assert np.linalg.norm(optimizer.estimate, p) == pytest.approx(0.4)
    whole.update_many(features, targets)
    assert np.array_equal(whole.estimate, optimizer.estimate)
    with pytest.raises(InputError, match="built for 3000 samples"):
        optimizer.update(features[0], 0)


@pytest.mark.parametrize("horizon", [1, 40, 120, 5000])
def test_each_user_is_in_exactly_one_stage(horizon):
    optimizer = CorrectiveFrankWolfe(50, horizon, seed=0)
    optimizer.update_many(*samples("identity", horizon, 50)[:2])
    privacy = optimizer.privacy
    stages = sorted({(c.rounds.start, c.rounds.stop) for c in privacy.mechanisms})
    assert all(one[1] == other[0] for one, other in itertools.pairwise(stages))
    assert (stages[0][0], stages[-1][1]) == (0, horizon)
    assert privacy.spent() <= 1


def test_a_larger_budget_does_not_unsettle_a_wide_dense_fit():
    """Noise in the Gram matrix can make a curvature negative, and so cost thousands."""
    setting = {"layout": "shared", "contexts": "ball", "dim": 40, "arms": 40, "horizon": 20_000}
    setting |= {"sparsity": "dense", "weights": "uniform", "weight_range": [-1, 1]}
    setting |= {"norm_order": 2, "norm": 5}
    for seed in (1, 7, 9):
        regrets, _ = play("Logistic", setting, seed, epsilon=8, delta=0.02)
        assert regrets.sum() < 800
