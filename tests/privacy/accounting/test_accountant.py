import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats

from dpbandit import InputError
from dpbandit.privacy import Budget, Charge, Ledger, Privacy
from dpbandit.privacy.accounting.budget import gaussian_delta, gaussian_epsilon, zcdp_epsilon
from dpbandit.privacy.accounting.composition import composed_delta, composed_epsilon


def choice_range(budget, picks, gaussian=0.0):
    """Of each pick, ahead of a Gaussian release of that relative size."""
    plan = [Charge.gumbel("picks", 1, 1, range(1), picks)]
    plan += [Charge.gaussian("sum", 1, gaussian, range(1))] if gaussian else []
    scale = Ledger(budget).book(plan)["picks"].scale
    return 1 / scale if scale else math.inf


def test_reference_calibration():
    budget = Budget(1, 1e-4)
    assert (budget.mu, budget.rho) == pytest.approx((0.31390, 0.040633), rel=2e-5)
    sigmas = [1 / Budget(epsilon, 1e-5).mu for epsilon in (1, 10, 100)]
    assert sigmas == pytest.approx([3.7306, 0.4999, 0.0947], abs=5e-5)


@pytest.mark.parametrize(("mu", "epsilon"), [(0.3, 1), (2, 0.1), (3, 12)])
def test_gaussian_delta_is_the_hockey_stick_divergence(mu, epsilon):
    def excess(x):
        return stats.norm.pdf(x, mu) - math.exp(epsilon) * stats.norm.pdf(x)

    exact, _ = integrate.quad(excess, epsilon / mu + mu / 2, np.inf, epsabs=0)
    assert gaussian_delta(mu, epsilon) == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("delta", [1e-12, 1e-5, 0.5])
def test_extreme_budgets_are_finite_monotone_and_invertible(delta):
    budgets = [Budget(epsilon, delta) for epsilon in (0.001, 0.1, 1, 100)]
    for read in (lambda b: b.mu, lambda b: b.rho, lambda b: choice_range(b, 2, 0.5)):
        values = [read(budget) for budget in budgets]
        assert 0 < values[0] < values[1] < values[2] < values[3] < math.inf
        assert read(Budget(math.inf, delta)) == math.inf
    for budget in budgets:
        assert gaussian_epsilon(budget.mu, delta) == pytest.approx(budget.epsilon, rel=1e-6)
        assert zcdp_epsilon(budget.rho, delta) == pytest.approx(budget.epsilon, rel=1e-6)


@pytest.mark.parametrize(
    ("epsilon", "delta"),
    [(0, 0.1), (-1, 0.1), (math.nan, 0.1), ("1", 0.1), (1, 0), (1, 1), (1, "T")],
)
def test_impossible_budgets_are_refused(epsilon, delta):
    with pytest.raises(InputError, match=r"epsilon|delta"):
        Budget.over(100, epsilon, delta)


def test_default_delta():
    assert [Budget.over(n).delta for n in (10, 10**6)] == pytest.approx([1e-5, 1e-7])
    assert Budget.over(500, delta="1/T").delta == 0.002


def coins(width, count):
    """Pairs of coins whose log odds differ by `width`: the extreme choices with that range."""
    odds = np.linspace(-8, 8, count)[:, None] * [1, -1] + width / 2 * np.array([-1, 1])
    return stats.logistic.cdf(odds + width * np.array([1, -1])), stats.logistic.cdf(odds)


def searched_delta(steps, levels):
    """The delta of an adversary who adapts each coin to the loss so far."""
    if not steps:
        return np.maximum(1 - np.exp(levels), 0)
    kind, size = steps[0]
    if kind == "gaussian":
        points = np.linspace(-7, 7, 281)
        chances = stats.norm.pdf(points) / stats.norm.pdf(points).sum()
        losses = size * points + size**2 / 2
        return searched_delta(steps[1:], levels[..., None] - losses) @ chances
    here, there = coins(size, 81)
    later = searched_delta(steps[1:], levels[..., None, None] - np.log(here / there))
    return (here * later).sum(-1).max(-1)


@pytest.mark.parametrize(
    "steps",
    [
        (("gumbel", 1.3),),
        (("gumbel", 0.7), ("gumbel", 0.6)),
        (("gumbel", 0.5), ("gaussian", 0.17), ("gumbel", 0.25)),
        (("gaussian", 0.3),),
    ],
)
def test_composition_bounds_a_searching_adversary_closely(steps):
    def found(epsilon):
        return searched_delta(steps, np.array(epsilon))

    assert found(1.0) <= composed_delta(steps, 1.0) <= found(0.96)


def test_composition_bounds_a_real_exponential_mechanism():
    """Three picks without replacement from five scores, enumerated."""
    rng, width = np.random.default_rng(0), choice_range(Budget(1, 1e-3), 3)

    def chances(scores):
        weights, orders = np.exp(scores), np.array(list(itertools.permutations(range(5), 3)))
        left = weights.sum() - np.cumsum(weights[orders], 1) + weights[orders]
        return (weights[orders] / left).prod(1)

    deltas = []
    for _ in range(300):
        scores = rng.normal(0, 1.5, 5)
        moved = chances(scores + width * rng.integers(2, size=5))
        deltas.append(np.maximum(moved - math.e * chances(scores), 0).sum())
    assert 3 * width > 1  # so plain addition would not do
    assert max(deltas) <= 1e-3


def test_direct_composition_beats_zcdp_and_the_ledger_agrees():
    budget = Budget(1, 1e-5)
    width = choice_range(budget, 1, 0.4)
    mu = 0.4 * width / 2
    assert width > 1.3 * math.sqrt(8 * (budget.rho - mu**2 / 2))

    def spent(scale):
        common = {"sensitivity": 1, "rounds": range(5)}
        charges = (
            Charge(name="choice", noise="gumbel", scale=scale, **common),
            Charge(name="sum", noise="gaussian", scale=1 / mu, **common),
        )
        return Privacy(1, 1e-5, "joint", charges).spent()

    assert 0.99 < spent(1 / width) <= 1 < spent(0.96 / width)


def test_the_ledger_lists_each_mechanisms_share():
    charges = (
        Charge(name="a", noise="gaussian", sensitivity=2, scale=10, rounds=range(9)),
        Charge(name="b", noise="gumbel", sensitivity=4, scale=10, rounds=range(5), uses=3),
    )
    privacy = Privacy(2, 1e-5, "joint", charges)
    assert privacy.table()["share"].tolist() == pytest.approx([0.25, 0.75])
    assert privacy.table(user=7)[["name", "scale", "share"]].values.tolist() == [["a", 10, 1]]


def test_a_vast_budget_is_reported_as_spent():
    width = choice_range(Budget(1e12, 1e-5), 1)
    assert composed_epsilon((("gumbel", width),), 1e-5) == pytest.approx(1e12, rel=0.01)


def test_many_choices_fall_back_on_zcdp():
    assert composed_epsilon((("gumbel", 0.02),) * 500, 1e-5) == pytest.approx(
        zcdp_epsilon(500 * 0.02**2 / 8, 1e-5)
    )
