import dataclasses

import numpy as np
import pytest
from scipy import stats

from dpbandit.core import links
from dpbandit.optim.corrective.centre import Centring
from dpbandit.optim.corrective.curvature import denoised
from dpbandit.optim.corrective.posterior import Posterior
from dpbandit.optim.corrective.residuals import Residuals
from dpbandit.optim.corrective.rounds import DIRECTION_WEIGHT
from dpbandit.optim.corrective.tuning import TUNING
from dpbandit.privacy.mechanisms.moments import SLACK_OFFSET

ONE = np.array([0])


@pytest.fixture(autouse=True)
def exact_model(monkeypatch):
    """Without the allowances for a model that is only near the truth."""
    exact = dataclasses.replace(TUNING, forgetting=0, step_doubt=0, stand_in=0, odds_sharpness=1)
    monkeypatch.setattr("dpbandit.optim.corrective.posterior.TUNING", exact)


def posterior_with(means, doubts, log_odds):
    posterior = Posterior(np.zeros(1), np.ones(1))
    for mean, doubt in zip(means, doubts, strict=True):
        posterior.add(ONE, np.array([mean]), np.array([doubt]), log_odds)
    return posterior


def test_an_update_is_bayesian_linear_regression():
    rng = np.random.default_rng(0)
    posterior = posterior_with([1.0, -2.0], [0.5, 3.0], 0)
    jacobian, gradient, played = rng.normal(size=(3, 3)), rng.normal(size=3), rng.normal(size=3)
    posterior.observe(gradient[None], jacobian[None], 4 * np.eye(3)[None], played[None])
    design = np.vstack([jacobian / 2, np.diag([1, 2, 1 / 3])])
    targets = np.r_[(gradient + jacobian @ played) / 2, 0, 2, -2 / 3]
    assert posterior.mean[0] == pytest.approx(np.linalg.lstsq(design, targets)[0])


def test_a_weight_is_shrunk_by_its_probability_under_a_spike_and_slab():
    posterior = posterior_with([1.0], [0.5], np.log(2))
    posterior.observe(np.array([[0, 0.3]]), np.eye(2)[None], np.eye(2)[None] / 4, np.zeros((1, 2)))
    slab, spike = 2 * stats.norm.pdf(0.3, 1, 0.5**0.5), stats.norm.pdf(0.3, 0, 0.5)
    assert posterior.weights()[0, 1] == pytest.approx(0.65 * slab / (slab + spike))


def test_a_refuted_weight_is_dropped_and_its_slot_reused():
    posterior = posterior_with([1.0, 1.0], [1.0, 1.0], 0)
    posterior.observe(
        np.array([[0, 0, 1e3]]), 1e3 * np.eye(3)[None], np.eye(3)[None], np.zeros((1, 3))
    )
    posterior.drop_unlikely(2)
    assert posterior.active.tolist() == [[True, False, True]]
    assert posterior.add(ONE, np.ones(1), np.ones(1), 0) == 1


def test_recentring_keeps_predictions():
    posterior, features = posterior_with([1.0, -2.0], [1.0, 1.0], 0), np.array([0.3, 4.0])
    before = posterior.mean[0] @ np.r_[1, features]
    posterior.recentre(np.array([[2.0, -1.0]]), np.full((1, 2), 0.25))
    assert posterior.mean[0] @ np.r_[1, (features - [2, -1]) / 0.25] == pytest.approx(before)


def test_denoising_keeps_a_spike_and_drops_the_noise():
    rng, size = np.random.default_rng(0), 30
    axis = np.full(size, size**-0.5)
    gram = 100 * np.eye(size) + 500 * np.outer(axis, axis)
    noise = 10 * rng.normal(size=(size, size))
    noisy = gram + (noise + noise.T) / np.sqrt(2)
    cleaned = denoised(noisy[None], np.ones((1, size), bool), np.array([100 * size]), 10)[0]
    assert np.linalg.norm(cleaned - gram) < np.linalg.norm(noisy - gram) / 2


@pytest.mark.parametrize("truth", [0.2, 1.3, 9])
def test_the_residual_spread_is_found(truth):
    rng, residuals = np.random.default_rng(0), Residuals(links.IDENTITY, 1)
    for _ in range(12):
        clipped = np.minimum(
            np.abs(rng.normal(0, truth, 5000)) / residuals.choose_clip(5000, 0.2), 1
        )
        residuals.observe(np.array([(1 - clipped - SLACK_OFFSET).sum()]), np.array([5000]), 0)
    assert residuals.spread[0] == pytest.approx(truth, rel=0.05)


def test_the_centre_moves_for_a_shift_and_not_for_noise():
    rng = np.random.default_rng(0)
    noise = np.r_[10 * rng.normal(size=100), 0]
    still = Centring(100).observe(noise, 500, 10, 1.0)
    assert (still.settled, still.shift.any()) == (True, False)
    rows = rng.normal(0.6, 0.8, (500, 100))
    drift = DIRECTION_WEIGHT * (rows / np.linalg.norm(rows, axis=1, keepdims=True)).sum(0)
    move = Centring(100).observe(np.r_[drift, 0] + noise, 500, 10, 1.0)
    assert (move.shift.mean(), move.spread) == pytest.approx((0.6, 0.8), abs=0.05)
    assert not move.settled
