import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, linalg, stats

from dpbandit import InputError
from dpbandit.core.seeding import generator
from dpbandit.privacy import Budget, Privacy, RunningSum, VertexChoice
from dpbandit.privacy.mechanisms.batch import BatchMean
from dpbandit.privacy.mechanisms.generalized import Noise, calibrated_charge
from dpbandit.privacy.mechanisms.toeplitz import Toeplitz
from dpbandit.privacy.mechanisms.tree import Tree

BUDGET, NO_NOISE = Budget(1, 1e-4), Budget(math.inf, 1e-4)
KINDS = [{}, {"lag": 7}, {"mechanism": "tree"}, {"mechanism": "tree", "order": 3}]


def rng():
    return generator(0, "privacy")


def response(factorization, horizon):
    """The matrix that takes independent noise to each round's, built in two blocks."""
    noise, memory = np.eye(horizon), np.zeros((factorization.vectors, horizon))
    factorization.correlate(noise[:13], memory, 0)
    factorization.correlate(noise[13:], memory, 13)
    return noise


def test_blt_matches_independently_computed_values():
    weights = np.array([0.013900, 0.036820, 0.124893, 0.304627])
    blt = Toeplitz(weights, np.array([0.99989873, 0.99797034, 0.97459366, 0.72447167]), 10_000)
    assert math.sqrt(blt.uses) == pytest.approx(1.9979, abs=1e-4)
    assert math.sqrt(blt.uses * blt.worst_variance()) == pytest.approx(4.00, abs=0.005)
    tree = Tree(10_000)
    assert math.sqrt(tree.uses * tree.worst_variance()) == pytest.approx(13.49, abs=0.005)


@pytest.mark.parametrize("horizon", [1, 2, 100, 10_000, 1_000_000])
def test_blt_is_within_three_percent_of_the_square_root(horizon):
    best = 1 + np.sum(np.cumprod(1 - 0.5 / np.arange(1, horizon)) ** 2)
    blt = Toeplitz.square_root(horizon)
    assert best - 1e-9 <= math.sqrt(blt.uses * blt.worst_variance()) < 1.03 * best


@pytest.mark.parametrize("lag", [1, 7, 600])
def test_blt_charges_for_the_noise_it_applies(lag):
    blt = Toeplitz.square_root(600, lag)
    matrix = response(blt, 600)
    encoder = linalg.solve_triangular(matrix, np.tri(600), lower=True)
    assert np.sum(encoder**2, axis=0).max() == pytest.approx(blt.uses)
    assert np.sum(matrix**2, axis=1).max() == pytest.approx(blt.worst_variance())


@pytest.mark.parametrize("horizon", [63, 64, 100])
def test_tree_adds_one_node_for_each_bit(horizon):
    tree, ends = Tree(horizon), range(1, horizon + 1)
    nodes = np.array([[end - (end & -end) < t <= end for t in ends] for end in ends])
    matrix = response(tree, horizon)
    assert np.array_equal(matrix @ nodes, np.tri(horizon))
    assert nodes.sum(axis=0).max() == tree.uses
    assert matrix.sum(axis=1).max() == tree.worst_variance()


@pytest.mark.parametrize("order", [2.0, 2.5, 3.0, 9.0])
@pytest.mark.parametrize("scale", [0.1, 10.0])
def test_generalized_noise_has_its_stated_density(order, scale):
    noise = np.empty((20_000, 6))
    Noise(replace(calibrated_charge(1, order, 1, 1, BUDGET), scale=scale), rng()).fill(noise)
    lengths = np.linalg.norm(noise, order, axis=1)
    assert stats.kstest(lengths / scale, stats.chi(6).cdf).pvalue > 1e-3
    shares = np.abs(noise[:, 2] / lengths) ** order
    assert stats.kstest(shares, stats.beta(1 / order, 5 / order).cdf).pvalue > 1e-3
    assert np.abs(np.sign(noise).mean(axis=0)).max() < 0.03


@pytest.mark.parametrize("alpha", [1.5, 4])
def test_generalized_noise_keeps_its_renyi_bound(alpha):
    x, y = np.meshgrid(*[np.linspace(-12, 12, 601)] * 2)
    here, there = (np.sqrt((x - s) ** 4 + (y + s) ** 4) / 2 for s in (0, 0.3))
    moment = np.exp((alpha - 1) * there - alpha * here).sum() / np.exp(-here).sum()
    mean = BatchMean(np.linalg.norm([0.3, 0.3], 4) / 2, 4.0, 1, 1, BUDGET, rng())
    rho_at_unit_scale = mean.charge("").rho * mean.scale**2
    assert 0.2 < math.log(moment) / (alpha - 1) / (alpha * rho_at_unit_scale) <= 1


@pytest.mark.parametrize("options", KINDS[:3])
def test_releases_are_clipped_sums_with_the_stated_noise(options):
    sums = RunningSum(2, 8000, 31, clip=3, budget=BUDGET, rng=rng(), **options)
    twin = RunningSum(2, 8000, 31, clip=3, budget=BUDGET, rng=rng(), **options)
    for _ in range(31):
        noise, released = sums.add(0, np.zeros(8000)), twin.add(1, 50 * np.eye(1, 8000)[0])
    assert (released - noise)[:, :2] == pytest.approx(np.array([[0, 0], [93, 0]]))
    deviation = 6 / 0.31390 * math.sqrt(sums.factorization.uses)
    deviation *= np.linalg.norm(response(sums.factorization, 31)[-1])
    assert noise.std() == pytest.approx(deviation, rel=0.02)
    assert sums.worst_deviation() == pytest.approx(deviation, rel=1e-4)
    assert abs(np.corrcoef(noise)[0, 1]) < 0.04


@pytest.mark.parametrize("epsilon", [0.001, 1, 100])
def test_mechanisms_spend_their_whole_budget_and_no_more(epsilon):
    shared = {"clip": 0.1, "budget": Budget(epsilon, 1e-6), "rng": rng()}
    mechanisms = [RunningSum(2, 30, 500, **shared, **options) for options in KINDS]
    for mechanism in [*mechanisms, VertexChoice(2, 30, 500, **shared)]:
        spent = Privacy(epsilon, 1e-6, mechanisms=(mechanism.charge(""),)).spent()
        assert spent == pytest.approx(epsilon, rel=1e-6)


@pytest.mark.parametrize("horizon", [1, 10, 10_000])
def test_vertex_choices_compose_within_the_budget(horizon):
    charge = VertexChoice(1, 3, horizon, clip=2, budget=BUDGET, rng=rng()).charge("")
    epsilons = 8 / (charge.scale * np.sqrt(np.arange(horizon) + 2))
    assert 0.97 * 0.040633 < np.sum(epsilons**2) / 2 <= 0.040633


@pytest.mark.parametrize("epsilon", [1, 200])
def test_vertex_choice_is_a_laplace_argmax(epsilon):
    """Row 0 holds a sum, and the chance of each of its four vertices is an integral."""
    total, counts, source = np.array([1.0, -0.5]), np.zeros(4), rng()
    for _ in range(4000):
        choice = VertexChoice(1, 2, 2, clip=1, budget=Budget(epsilon, 0.1), rng=source)
        choice.add(0, total)
        counts[choice.add(0, [0, 0])] += 1
    grid = np.linspace(-25, 25, 20_001)[:, None]
    noisy = stats.laplace(np.r_[-total, total] / (choice.charge("").scale * math.sqrt(3)))
    others_lose = noisy.cdf(grid).prod(axis=1, keepdims=True) / noisy.cdf(grid)
    chances = integrate.trapezoid(noisy.pdf(grid) * others_lose, grid, axis=0)
    assert stats.chisquare(counts, 4000 * chances / chances.sum()).pvalue > 1e-3


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3),
    st.floats(allow_nan=True),
    st.sampled_from([2.0, 3.0, 16.0]),
)
def test_no_input_passes_the_clip(vector, weight, order):
    sums = RunningSum(1, 3, 1, clip=0.5, budget=NO_NOISE, rng=rng(), mechanism="tree", order=order)
    mean = BatchMean(0.5, order, 1, 1, NO_NOISE, rng())
    for released in (sums.add(0, vector)[0], mean.release(np.array([vector]), np.array([weight]))):
        assert np.linalg.norm(released, order) <= 0.5 * (1 + 1e-12)


def test_bad_calls_are_refused():
    sums = RunningSum(2, 3, 1, clip=1, budget=BUDGET, rng=rng())
    with pytest.raises(InputError, match="row = 2"):
        sums.add(2, [1, 2, 3])
    with pytest.raises(InputError, match="shape"):
        sums.add(0, [1, 2])
    sums.add(0, [1, 2, 3])
    with pytest.raises(InputError, match="horizon of 1"):
        sums.add(0, [1, 2, 3])
    with pytest.raises(InputError, match="clip = inf"):
        RunningSum(2, 3, 1, clip=math.inf, budget=BUDGET, rng=rng())
