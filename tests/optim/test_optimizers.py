import math
import pickle

import numpy as np
import pytest
from scipy.special import expit

from dpbandit import InputError
from dpbandit.core.seeding import generator
from dpbandit.optim import (
    Ball,
    NoisyMirrorDescent,
    NoisySFW,
    NoisySGD,
    SmoothedFrankWolfe,
    StreamingFrankWolfe,
)
from dpbandit.privacy import Budget, RunningSum, VertexChoice
from dpbandit.privacy.mechanisms.batch import BatchMean

ORDERS = [1, 1.5, 2, 4, np.inf]
STREAMING = [StreamingFrankWolfe, SmoothedFrankWolfe]
BATCH = [(NoisySFW, 1.5), (NoisyMirrorDescent, 1), (NoisyMirrorDescent, 1.5), (NoisySGD, np.inf)]
MEANS = {"identity": lambda z: z, "logistic": expit, "poisson": np.exp}
CUMULANTS = {"identity": lambda z: z * z / 2, "logistic": lambda z: np.logaddexp(0, z)}


def regression(n, p, link="identity", dim=5):
    """Rows of dual norm 1, and a parameter of norm 0.8."""
    rng = np.random.default_rng(1)
    truth = np.resize([3.0, -2, 1, 0, 0], dim)
    truth *= 0.8 / np.linalg.norm(truth, p)
    rows = rng.standard_normal((n, dim))
    rows /= np.linalg.norm(rows, Ball.of(p).q, axis=1, keepdims=True)
    means = MEANS[link](rows @ truth)
    if link == "identity":
        return rows, means + 0.1 * rng.standard_normal(n), truth
    return rows, rng.poisson(means) if link == "poisson" else rng.random(n) < means, truth


def subopt(estimate, rows, truth, link="identity"):
    cumulant, best = CUMULANTS.get(link, np.exp), rows @ truth

    def excess(z):
        return np.mean(cumulant(z) - cumulant(best) - MEANS[link](best) * (z - best))

    return excess(rows @ estimate) / excess(0 * best)


def direct_argmin(gradient, p):
    if p == 1:
        return -np.sign(gradient) * (np.abs(gradient) == np.abs(gradient).max())
    q = 1 if p == np.inf else p / (p - 1)
    return -np.sign(gradient) * (np.abs(gradient) / np.linalg.norm(gradient, q)) ** (q - 1)


@pytest.mark.parametrize("link", MEANS)
@pytest.mark.parametrize("p", ORDERS)
def test_the_recursion_is_the_papers(p, link):
    rows, targets, _ = regression(40, p, link)
    optimizer = StreamingFrankWolfe(5, 40, p=p, link=link, epsilon=math.inf, clip=math.inf)
    w, u = [np.zeros(5), np.zeros(5)], []
    for t, (x, y) in enumerate(zip(rows, targets, strict=True), start=1):
        now, before = ((MEANS[link](x @ point) - y) * x for point in (w[t], w[t - 1]))
        u.append((t + 1) * now - t * before)
        v = direct_argmin(np.sum(u, axis=0) / (t + 1), p)
        w.append(w[t] + (v - w[t]) / (t + 1))
        optimizer.update(x, y)
        assert optimizer.estimate == pytest.approx(w[-1], abs=1e-7)


@pytest.mark.parametrize(("p", "order"), [(1, None), (1.5, 3), (1.1, math.log(30)), (4, 2)])
def test_the_private_recursion_reads_only_the_mechanisms_release(p, order):
    rows, targets, _ = regression(40, p, dim=30)
    optimizer = StreamingFrankWolfe(30, 40, p=p, epsilon=50, delta=1e-3, clip=0.2, seed=3)
    shared = {"clip": 0.2, "budget": Budget(50, 1e-3), "rng": generator(3, "privacy")}
    if order:
        mechanism = RunningSum(1, 30, 40, mechanism="tree", order=order, **shared)
    else:
        mechanism = VertexChoice(1, 30, 40, **shared)
    now = before = np.zeros(30)
    for t, (x, y) in enumerate(zip(rows, targets, strict=True), start=1):
        (released,) = mechanism.add(0, ((t + 1) * (x @ now - y) - t * (x @ before - y)) * x)
        v = direct_argmin(released, p) if order else np.vstack([np.eye(30), -np.eye(30)])[released]
        before, now = now, now + (v - now) / (t + 1)
    optimizer.update_many(rows, targets)
    assert optimizer.estimate == pytest.approx(now, abs=1e-9)


@pytest.mark.parametrize("link", MEANS)
@pytest.mark.parametrize("p", ORDERS)
@pytest.mark.parametrize("maker", STREAMING)
def test_without_noise_excess_risk_falls(maker, p, link):
    rows, targets, truth = regression(100_000, p, link)
    bound = 6 if link == "poisson" else 1
    optimizer = maker(
        5, 100_000, p=p, link=link, epsilon=math.inf, context_norm=1, reward_bound=bound
    )
    risks = []
    for span in (slice(100), slice(100, 3000), slice(3000, None)):
        optimizer.update_many(rows[span], targets[span])
        risks.append(subopt(optimizer.estimate, rows[:5000], truth, link))
        assert np.linalg.norm(optimizer.estimate, p) <= 1 + 1e-9
    assert risks[0] > risks[1] > risks[2]
    assert risks[2] < 0.02


@pytest.mark.parametrize("p", [1, 1.1, 1.5, 2, 3, np.inf])
@pytest.mark.parametrize("maker", STREAMING)
def test_an_optimum_on_the_boundary_is_found(maker, p):
    centre, ball = np.array([2.0, -1.6, 0.3]), Ball.of(p)
    optimizer = maker(3, 5000, p=p, epsilon=math.inf, gradient=lambda w: w - centre)
    for _ in range(5000):
        optimizer.update()
    assert optimizer.estimate == pytest.approx(ball.project(centre), abs=0.03)


@pytest.mark.parametrize("p", ORDERS)
def test_smoothing_learns_at_a_budget_where_the_papers_method_barely_does(p):
    rows, targets, truth = regression(10_000, p, dim=20)
    found = []
    for maker in STREAMING:
        optimizer = maker(20, 10_000, p=p, context_norm=1, seed=0)
        optimizer.update_many(rows, targets)
        found.append(subopt(optimizer.estimate, rows, truth))
    assert found[1] < min(0.05, found[0] / 5)


@pytest.mark.parametrize("maker", STREAMING)
def test_own_gradient_single_updates_and_a_pickle_agree(maker):
    rows, targets, _ = regression(1500, 2)
    options = {"p": 2, "clip": 0.5, "seed": 0}
    whole, single = maker(5, 1500, **options), maker(5, 1500, **options)
    own = maker(5, 1500, gradient=lambda w, x, y: (x @ w - y) * x, **options)
    whole.update_many(rows, targets)
    for t, (x, y) in enumerate(zip(rows, targets, strict=True)):
        if t == 700:
            single = pickle.loads(pickle.dumps(single))
        single.update(x.tolist(), y)
        own.update(x, y)
    assert np.array_equal(single.estimate, whole.estimate)
    assert own.estimate == pytest.approx(whole.estimate, abs=1e-9)


def test_refused_samples_change_nothing():
    optimizer, twin = (SmoothedFrankWolfe(2, 1, p=2, seed=0) for _ in range(2))
    for sample, message in [
        (([1, np.nan], 0), "is nan"),
        (([1, 2], np.inf), "is inf"),
        (([1, 2, 3], 0), "2 features"),
        (([1, 2],), "features and a target"),
    ]:
        with pytest.raises(InputError, match=message):
            optimizer.update(*sample)
    optimizer.update([1, 2], 3)
    twin.update([1, 2], 3)
    assert np.array_equal(optimizer.estimate, twin.estimate)
    with pytest.raises(InputError, match="built for 1 samples"):
        optimizer.update([1, 2], 3)
    with pytest.raises(InputError, match="gradient has shape"):
        StreamingFrankWolfe(2, 1, gradient=lambda w: [1]).update()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mechanism": "tre"}, "nearest is 'tree'"),
        ({"mechanism": "laplace", "p": 2}, "needs p = 1"),
        ({"clip": "tigt"}, "nearest is 'tight'"),
        ({"clip": math.inf}, "clip = inf"),
        ({"step": 0.5}, r"step = 0\.5"),
        ({"gradient": 3}, "must be a function"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        SmoothedFrankWolfe(3, 10, **options)


@pytest.mark.parametrize("link", MEANS)
@pytest.mark.parametrize(("maker", "p"), [*BATCH, *((m, p) for m in STREAMING for p in ORDERS)])
def test_extreme_samples_leave_the_estimate_in_the_ball(maker, p, link):
    values = [1.7e308, -1.7e308, 1e150, 1e-320, 0, 1]
    samples = np.random.default_rng(0).choice(values, (200, 4))
    optimizer = maker(3, 200, p=p, link=link, seed=0)
    (optimizer.update_many if maker in STREAMING else optimizer.fit)(samples[:, :3], samples[:, 3])
    assert np.linalg.norm(optimizer.estimate, p) <= 1 + 1e-9


@pytest.mark.parametrize("link", MEANS)
@pytest.mark.parametrize(("maker", "p"), BATCH)
def test_batch_optimizers_learn(maker, p, link):
    rows, targets, truth = regression(20_000, p, link)
    bound = 6 if link == "poisson" else 1
    optimizer = maker(5, 20_000, p=p, link=link, context_norm=1, reward_bound=bound, seed=0)
    assert subopt(optimizer.fit(rows, targets), rows, truth, link) < 0.1


@pytest.mark.parametrize("n", [1, 2, 7, 300])
@pytest.mark.parametrize(("maker", "p"), BATCH)
def test_batch_optimizers_pay_for_every_use_of_a_sample(maker, p, n, monkeypatch):
    uses, release = np.zeros(n), BatchMean.release

    def counted(mean, rows, weights):
        uses[rows[:, 0].astype(int)] += 1
        return release(mean, rows, weights)

    monkeypatch.setattr(BatchMean, "release", counted)
    rows = np.arange(n)[:, None] * np.ones(30)
    optimizer = maker(30, n, p=p, **({} if maker is NoisySFW else {"batches": 3, "passes": 4}))
    optimizer.fit(rows, np.ones(n))
    (charge,) = optimizer.privacy.mechanisms
    assert uses.max() == charge.uses
    assert optimizer.privacy.spent() == pytest.approx(1, rel=1e-6)
    with pytest.raises(InputError, match="spent its budget"):
        optimizer.fit(rows, np.ones(n))


@pytest.mark.parametrize("clip", [0.1, 10])
def test_a_batch_mean_has_the_stated_noise(clip):
    mean = BatchMean(clip, 2.0, 9, 4, Budget(1, 1e-5), generator(0, "privacy"))
    noise = mean.release(np.zeros((4, 20_000)), np.zeros(4))
    assert noise.std() == pytest.approx(3.7306 * 2 * clip * 3 / 4, rel=0.02)
