"""The rivals' mechanisms: their sensitivity, and the noise that they really draw."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.special import softmax

from dpbandit import InputError
from dpbandit.core import links
from dpbandit.core.samples import Samples
from dpbandit.privacy import Budget
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms.gradients import (
    LineSearch,
    NoisyGradient,
    NoisyVertex,
    Peeling,
    _slopes,
)
from dpbandit.privacy.mechanisms.gram import RunningGram
from dpbandit.privacy.mechanisms.local import Randomiser

ANY = st.floats(allow_nan=False, allow_infinity=False)
USERS = st.tuples(arrays(float, 3, elements=ANY), st.integers(0, 1), ANY)
LINKS = st.integers(0, 2)
WEIGHTS, OFFSETS = np.array([[1.0, -2, 0], [0, 0.5, 3]]), np.array([0.5, -1])
ZERO = np.zeros((2, 3)), np.zeros(2)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def batch(*users):
    rows, arms, rewards = zip(*users, strict=True)
    return Samples(np.array(rows, float), np.array(arms), np.array(rewards, float), 0)


def release(mechanism, rho, *arguments):
    charges = mechanism.charges(math.sqrt(2 * rho), range(1))
    return mechanism.release(Epoch(range(1), charges, ()), *arguments)


def rng():
    return np.random.default_rng(0)


def test_the_noiseless_gradient_is_the_loss_gradient():
    rows, arms, rewards = rng().normal(size=(50, 3)), np.arange(50) % 2, rng().poisson(2, 50)
    residuals = np.exp((rows * WEIGHTS[arms]).sum(axis=1) + OFFSETS[arms]) - rewards
    users = batch(*zip(rows, arms, rewards, strict=True))
    gradient = release(NoisyGradient(links.POISSON, 1e9, rng()), math.inf, users, WEIGHTS, OFFSETS)
    np.testing.assert_allclose(gradient, np.eye(2)[arms].T @ (residuals[:, None] * rows))


@quick
@given(USERS, LINKS)
def test_no_user_adds_more_than_the_clip(user, link):
    users = batch(user)
    gradient = release(NoisyGradient(link, 0.3, rng()), math.inf, users, WEIGHTS, OFFSETS)
    assert np.linalg.norm(gradient) <= 0.3 * (1 + 1e-12)
    peeling = Peeling(link, 0.3, rng(), 3, 0.5)
    entries = release(peeling, math.inf, users, WEIGHTS, OFFSETS, 1.0) - WEIGHTS
    assert np.abs(entries).max() <= 0.3 * (1 + 1e-12)
    assert not entries[1 - user[1]].any()
    for direction in (WEIGHTS, WEIGHTS[:0]):
        slopes = _slopes(users, WEIGHTS, OFFSETS, link, 0.3, np.array([-1.0, 0, 2]), direction)
        assert np.abs(slopes).max() <= 0.3
        assert not slopes[1 - user[1]].any()


def test_the_gradient_noise_is_what_is_charged():
    mechanism, empty = NoisyGradient(0, 10, rng()), Samples.empty(range(0), 5000)
    noise = release(mechanism, 0.02, empty, np.zeros((2, 5000)), np.zeros(2))
    (charge,) = mechanism.charges(0.2, range(1))
    assert (charge.rho, charge.scale) == pytest.approx((0.02, 100))
    assert noise.std(axis=1) == pytest.approx([100, 100], rel=0.04)
    assert abs(np.corrcoef(noise)[0, 1]) < 0.05


def test_the_vertex_follows_the_exponential_mechanism():
    mechanism = NoisyVertex(0, 2.0, rng())
    users = batch(([1, -0.5, 9], 0, 1), ([1, 0, 0], 0, 1))  # minus the gradient: 2, -0.5, 2
    draws = np.array([release(mechanism, 2.0, users, *ZERO) for _ in range(3000)])
    (charge,) = mechanism.charges(2.0, range(1))
    assert (charge.rho, charge.scale) == pytest.approx((2, 2))
    chances = np.concatenate([(draws == 1).mean(axis=0), (draws == -1).mean(axis=0)], axis=1)
    expected = softmax(np.array([2, -0.5, 2, -2, 0.5, -2]) / 2)
    np.testing.assert_allclose(chances, [expected, np.full(6, 1 / 6)], atol=0.025)


def test_peeling_draws_the_noise_that_it_charges():
    mechanism, weights = Peeling(0, 0.5, rng(), 2, 0.25), np.tile([1.0, -0.5, 0.0], (6000, 1))
    kept = release(mechanism, 4.0, Samples.empty(range(0), 3), weights, np.zeros(6000), 0.5)
    support, values = mechanism.charges(math.sqrt(8), range(1))
    assert (support.rho, values.rho) == pytest.approx((1, 3))
    assert values.sensitivity == pytest.approx(math.sqrt(2))
    assert ((kept != 0).sum(axis=1) == 2).all()
    assert (kept - weights)[kept != 0].std() == pytest.approx(0.5 * values.scale, rel=0.03)
    first, second, _ = softmax(np.array([2, 1, 0]) / support.scale)
    last_left_out = first * second * (1 / (1 - first) + 1 / (1 - second))
    assert (kept[:, 2] == 0).mean() == pytest.approx(last_left_out, abs=0.02)


def test_the_line_search_finds_the_root():
    edges = np.arange(-4.5, 5)
    search = LineSearch("move", 0, 0.1, rng(), edges, -np.abs(edges[1:] - 0.5))
    users = batch(([1, 0, 0], 0, 3), ([-2, 0, 0], 0, -6), ([3, 0, 0], 0, 9.2))
    assert release(search, math.inf, users, *ZERO, np.ones((2, 3))).tolist() == [3, 0]
    assert release(search, math.inf, users, *ZERO, -np.ones((2, 3))).tolist() == [-3, 0]
    assert release(search, math.inf, users, ZERO[0], np.array([5.0, 1])).tolist() == [-2, 0]


def test_the_line_search_follows_the_exponential_mechanism():
    prior = np.array([0.0, -1, 0])
    search = LineSearch("move", 0, 1.0, rng(), np.array([-3.0, -1, 1, 3]), prior)
    users = batch(*(([0, 0, 0], arm, 2) for arm in range(5000)))  # scores -1, -1, 0
    moves = release(search, 2.0, users, np.zeros((1, 3)), np.zeros(5000))
    (charge,) = search.charges(2.0, range(1))
    expected = softmax(np.array([-1, -1, 0]) / charge.scale + prior)
    assert charge.rho == pytest.approx(2)
    np.testing.assert_allclose([(moves == move).mean() for move in (-2, 0, 2)], expected, atol=0.02)


def gram(blocks, size, epsilon, horizon=12, releases=4, **options):
    budget = Budget(epsilon, 1e-5)
    return RunningGram(blocks, size, horizon, releases, clip=2, budget=budget, rng=rng(), **options)


@quick
@given(USERS, USERS)
def test_no_replacement_moves_the_gram_matrices_past_their_sensitivity(one, other):
    releases = []
    for vector, block, _ in (one, other):
        sums = gram(2, 3, math.inf)
        sums.add(np.array([block]), vector[None].copy())
        releases.append(sums.release())
    assert np.linalg.norm(releases[0] - releases[1]) <= sums.charge("").sensitivity * (1 + 1e-12)


def test_the_noiseless_gram_matrix_is_exact():
    sums, vectors = gram(2, 3, math.inf), rng().uniform(-1, 1, (12, 3))
    sums.add(np.arange(12) % 2, vectors)
    np.testing.assert_allclose(sums.release()[1], vectors[1::2].T @ vectors[1::2])
    with pytest.raises(InputError, match="new rounds"):
        sums.release()
    with pytest.raises(InputError, match="horizon"):
        sums.add(np.zeros(1, int), vectors[:1])


@pytest.mark.parametrize("mechanism", ["blt", "tree"])
def test_the_gram_noise_covers_a_user_in_any_round(mechanism):
    """A user who first counts in release k shifts that and all later ones; its mu follows."""
    sums, noise = gram(40_000, 2, 1, mechanism=mechanism), []
    for rounds in (3, 2, 2, 5):
        sums.add(np.zeros(rounds, int), np.zeros((rounds, 2)))
        noise.append(sums.release())
    noise = np.array(noise)
    covariance = np.cov(noise[..., 0, 0])
    np.testing.assert_array_equal(noise[..., 0, 1], noise[..., 1, 0])
    np.testing.assert_allclose(2 * noise[..., 0, 1].var(axis=1), covariance.diagonal(), rtol=0.05)
    shifts = 4 * math.sqrt(2) * np.tri(4)
    worst = np.sqrt(np.diag(shifts.T @ np.linalg.solve(covariance, shifts))).max()
    assert worst <= 1.02 / 3.7306
    assert covariance.diagonal().max() <= 1.03 * sums.deviation() ** 2
    if mechanism == "blt":
        assert worst >= 0.98 / 3.7306
    else:  # rounds 3, 5, 7 and 12 read the nodes {2, 3}, {4, 5}, {4, 6, 7} and {8, 12}
        nodes = [[2, 0, 0, 0], [0, 2, 1, 0], [0, 1, 3, 0], [0, 0, 0, 2]]
        np.testing.assert_allclose(covariance / sums.charge("").scale ** 2, nodes, atol=0.06)


def reports(epsilon, row, vector, count=10_000):
    randomiser = Randomiser(2, 2, count, clip=2, epsilon=epsilon, rng=rng())
    return np.array([randomiser.report(row, vector) for _ in range(count)]), randomiser


@pytest.mark.parametrize(
    ("vector", "clipped"),
    [([0.6, -0.3], [0.6, -0.3]), ([3e200, 4e200], [1.2, 1.6]), ([0, 1e-320], [0, 0])],
)
def test_a_local_report_is_unbiased(vector, clipped):
    drawn, _ = reports(6, 1, vector)
    np.testing.assert_allclose(drawn.mean(axis=0), [[0, 0], clipped], atol=0.06)


def test_a_local_report_has_two_densities_a_factor_e_to_the_epsilon_apart():
    drawn, randomiser = reports(1.5, 0, [5, 0], 40_000)
    along, *across = drawn.reshape(-1, 4).T / randomiser.draws.deviation
    assert all(stats.kstest(entries, "norm").pvalue > 0.001 for entries in across)
    shares = np.histogram(stats.norm.cdf(along), 10, (0, 1))[0]
    assert shares[-2:].mean() / shares[:6].mean() == pytest.approx(math.exp(1.5), rel=0.04)
    assert shares.max() / shares.min() < 1.1 * math.exp(1.5)


def test_the_randomiser_is_no_noisier_than_the_l2_sampler_of_duchi_jordan_and_wainwright():
    for epsilon in (0.01, 1, 8, 1000):
        deviation = Randomiser(1, 9, 1, clip=1, epsilon=epsilon, rng=rng()).draws.deviation
        assert 0 < deviation <= math.sqrt(math.pi / 2) / math.tanh(epsilon / 2)
