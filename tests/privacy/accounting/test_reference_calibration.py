"""Values frozen from Google's dp-accounting 0.7.0, which cannot be installed beside Gymnasium."""

import pytest

from dpbandit.privacy import Budget, Charge, GaussianSum, Privacy
from dpbandit.privacy.accounting.budget import gaussian_epsilon, zcdp_epsilon
from dpbandit.privacy.mechanisms.tree import Tree


@pytest.mark.parametrize(
    ("epsilon", "delta", "deviation"),
    [  # get_sigma_gaussian(epsilon, delta, 1e-12)
        (0.001, 1e-5, 1724.259033584),
        (0.1, 1e-12, 61.539055919),
        (0.5, 1e-5, 7.031826676),
        (1, 1e-4, 3.18570299),
        (1, 1e-5, 3.730631635),
        (1, 0.5, 0.507065031),
        (4, 1e-7, 1.297842808),
        (10, 1e-5, 0.49988862),
        (100, 1e-5, 0.094669907),
    ],
)
def test_gaussian_noise(epsilon, delta, deviation):
    unit_sensitivity = GaussianSum.empty(1, 1, clip=0.5)
    assert unit_sensitivity.scale(Budget(epsilon, delta).mu) == pytest.approx(deviation, rel=1e-7)
    assert gaussian_epsilon(1 / deviation, delta) == pytest.approx(epsilon, rel=1e-7)


@pytest.mark.parametrize(
    ("rho", "delta", "epsilon"),
    [  # RdpAccountant on a ZCDpEvent, with the orders 1 + geomspace(0.02, 1e4, 20_000)
        (1e-4, 1e-5, 0.0450475),
        (0.01, 1e-12, 0.9638408),
        (0.040633, 1e-4, 1.0000034),
        (0.5, 1e-5, 4.728387),
        (2, 0.01, 6.9235063),
        (20, 1e-7, 54.4395586),
    ],
)
def test_concentrated_privacy(rho, delta, epsilon):
    assert zcdp_epsilon(rho, delta) == pytest.approx(epsilon, rel=1e-5)
    assert Budget(epsilon, delta).rho == pytest.approx(rho, rel=1e-5)


@pytest.mark.parametrize(
    ("releases", "epsilon", "slack"),
    [  # PLDAccountant at delta = 1e-5, on a grid of 1e-5. It is exact; zCDP may only be looser.
        ([("gaussian", 20, 14), ("gaussian", 5, 1)], 1.02383, 1.0001),
        ([("laplace", 40, 100)], 0.91131, 1.15),
        ([("laplace", 20, 10), ("gaussian", 6, 1)], 0.82045, 1.15),
    ],
)
def test_composition(releases, epsilon, slack):
    charges = tuple(
        Charge(name="", noise=noise, sensitivity=1, scale=scale, rounds=range(1), uses=uses)
        for noise, scale, uses in releases
    )
    assert epsilon - 1e-4 <= Privacy(2, 1e-5, "joint", charges).spent() <= epsilon * slack


@pytest.mark.parametrize(("horizon", "cost"), [(1, 1), (7, 3), (1000, 10), (1024, 11)])
def test_the_tree(horizon, cost):
    """The order-2 divergence of SingleEpochTreeAggregationDpEvent(1, horizon)."""
    assert Tree(horizon).uses == cost
