"""The corrective method's estimators, against closed forms and simulated releases."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from dpbandit import InputError, Problem
from dpbandit.numerics.matrices import inverses
from dpbandit.optim import Tuning
from dpbandit.optim.corrective.model import mixtures
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.model.posterior import Posterior
from dpbandit.optim.corrective.model.residuals import Residuals
from dpbandit.privacy.mechanisms import moments, survey

PROBLEM = Problem(dim=100, arms=1, horizon=10**6, reward_bound=20)


@pytest.mark.parametrize("size", [1, 7, 50])
def test_inverses(size):
    matrices = np.random.default_rng(0).normal(size=(3, size, size))
    matrices[:, 0, 0] *= size == 1  # so that a pivot is needed
    assert inverses(matrices) == pytest.approx(np.linalg.inv(matrices), abs=1e-8)


def test_under_a_normal_prior_the_posterior_is_bayesian_linear_regression():
    rng, posterior = np.random.default_rng(0), Posterior(np.array([0.7]))
    posterior.widen(3)
    means, deviations = np.array([[0, 1.0, -2]]), np.array([[1, 0.5, 3.0]])
    jacobian, gradient, played = rng.normal(size=(3, 3)), rng.normal(size=3), posterior.mean[0]

    def tilt(likelihood):
        variance = 1 / (likelihood[0] + deviations**-2)
        return (likelihood[1] + means * deviations**-2) * variance, variance

    posterior.observe(gradient[None], jacobian[None], 3 * np.eye(3)[None], 1.0)
    posterior.update((0 * means, 0 * means + 9), tilt, 20)
    design = np.vstack([jacobian / 2, np.diag(1 / deviations[0])])
    targets = np.r_[(gradient + jacobian @ played) / 2, (means / deviations)[0]]
    assert posterior.mean[0] == pytest.approx(np.linalg.lstsq(design, targets)[0], rel=1e-5)


def test_a_components_evidence_is_the_normal_density_of_the_estimate():
    estimate, error, unit, guess = 0.3, 0.5, 0.4, 1.0
    likelihood = np.array([1, estimate]).reshape(2, 1, 1) / error**2
    parts = np.empty((3, 1, 1, len(mixtures.SCALES)))
    mixtures.weigh(likelihood, np.array([0, 0, unit, guess]).reshape(4, 1, 1), parts)
    centres = guess * (1 - mixtures.SPIKE)
    densities = stats.norm.pdf(estimate, centres, np.hypot(error, unit * mixtures.SCALES))
    evidence = parts[0, 0, 0]
    assert evidence / evidence.sum() == pytest.approx(densities / densities.sum())


@pytest.mark.parametrize("density", [1, 0.1])
def test_a_groups_density_is_learned(density):
    rng = np.random.default_rng(0)
    estimates = rng.normal(0, 2, 500) * (rng.random(500) < density) + rng.normal(0, 0.1, 500)
    evidence = stats.norm.pdf(estimates[:, None], 0, np.hypot(0.1, mixtures.SCALES))
    mixture = mixtures.learned(evidence, mixtures.hypotheses(500, 1.0, 2.0))
    assert 1 - mixture[0] == pytest.approx(density, abs=0.01)


def follow(draw, epochs=12, users=3000):
    """The residuals' model after some epochs at epsilon = 1."""
    rng, residuals = np.random.default_rng(0), Residuals(PROBLEM, Tuning())
    for _ in range(epochs):
        residuals.choose_clip(np.ones(1), 1.0, np.zeros(1))
        (clip, least), values = residuals.limits[0], np.abs(draw(rng, users))
        outliers = np.histogram(values[values > max(clip, least)], np.r_[residuals.edges, np.inf])
        slack = np.sum(0.75 - np.minimum(values / clip, 1), keepdims=True) + rng.normal(0, 5)
        counts = outliers[0][None] + rng.normal(0, 7, moments.BINS)
        released = moments.NoisyMoments(None, None, slack, None, counts, 7.5)
        residuals.observe(released, np.array([users * 1.0]), np.ones(1))
    return residuals


@pytest.mark.parametrize("truth", [1.3, 8, 30])
def test_a_normal_spread_is_found_and_has_no_tail(truth):
    residuals = follow(lambda rng, n: rng.normal(0, truth, n))
    assert residuals.spread[0] == pytest.approx(truth, rel=0.1)
    assert residuals.tail[0] == 0


def test_the_clip_comes_to_cover_rare_large_residuals():
    residuals = follow(lambda rng, n: rng.normal(0, 0.1, n) - 15 * (rng.random(n) < 0.02))
    assert 15 <= residuals.limits[0, 0] <= 30


@pytest.mark.parametrize(("offset", "moves"), [(0, False), (3, True)])
def test_the_centre_moves_for_an_offset_and_not_for_noise(offset, moves):
    rng, features = np.random.default_rng(0), Features(PROBLEM)
    sums = survey.Survey.empty(100, 10.0)
    for row in rng.normal(offset, 0.5, (300, 100)):
        survey.add_row(sums, row * features.factor)
    released = sums.release(sums.charge("", 0.27, range(300)), rng)
    assert features.observe(released, 300, 0.3) == moves
    assert features.centre.mean() == pytest.approx(offset, abs=0.3)


def test_the_constants_are_few_and_frozen():
    assert len(dataclasses.fields(Tuning)) <= 25
    with pytest.raises(dataclasses.FrozenInstanceError):
        Tuning().carry = 0


@pytest.mark.parametrize(
    ("given", "message"), [({"cary": 0}, "carry"), ({"carry": 1}, "tuning.carry"), (3, "table")]
)
def test_bad_constants_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        Tuning.of(given)
