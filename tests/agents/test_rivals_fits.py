"""The non-private fits, against closed forms and general solvers."""

import numpy as np
import pytest
from scipy.special import expit, ndtr
from sklearn.linear_model import Lasso

from dpbandit import Problem
from dpbandit.agents.lints import LinTS
from dpbandit.agents.linucb import LinUCB
from dpbandit.core import links
from dpbandit.optim.lasso import ScaledLasso

MEANS = {links.IDENTITY: lambda value: value, links.LOGISTIC: expit, links.POISSON: np.exp}


def fitted_lasso(link, rows, targets):
    fit = ScaledLasso(rows.shape[1], links._LINKS[link], 0.5, len(rows))
    for part in np.array_split(np.arange(len(rows)), 5):
        fit.extend(rows[part], targets[part])
        fit.fit(0.25)
    fit.fit(0.25, tolerance=1e-10)
    scatter = len(rows) * rows.var(axis=0)
    level = 0.5 * fit.noise * np.sqrt(2 * np.log(2 * rows.shape[1]))
    return fit, level * np.sqrt(scatter + scatter.mean() / len(rows))


def test_lasso_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    rows = rng.normal(3, rng.uniform(0.5, 2, 120), (80, 120))
    targets = rows[:, :3] @ [1, -2, 0.5] + 7 + rng.normal(0, 0.3, 80)
    fit, prices = fitted_lasso(links.IDENTITY, rows, targets)
    reference = Lasso(1 / 80, tol=1e-12, max_iter=10**5).fit(rows / prices, targets)
    np.testing.assert_allclose(fit.weights, reference.coef_ / prices, atol=1e-6)
    assert fit.intercept == pytest.approx(reference.intercept_)
    assert fit.noise == pytest.approx(0.3, rel=0.3)


@pytest.mark.parametrize("link", [links.LOGISTIC, links.POISSON])
def test_lasso_meets_the_optimality_conditions(link):
    rng = np.random.default_rng(1)
    rows = rng.normal(0.5, 1, (400, 30))
    means = MEANS[link](rows[:, :2] @ [1, -1] + 1)
    targets = 1.0 * (rng.random(400) < means if link == links.LOGISTIC else rng.poisson(means))
    fit, prices = fitted_lasso(link, rows, targets)
    residuals = (400 * targets + 0.5) / 401 - MEANS[link](rows @ fit.weights + fit.intercept)
    pulls, active = rows.T @ residuals / prices, fit.weights != 0
    assert active[:2].all()
    assert abs(residuals.sum()) < 1e-6
    np.testing.assert_allclose(pulls[active], np.sign(fit.weights[active]), atol=1e-6)
    assert (abs(pulls[~active]) <= 1).all()


def taught(maker, shared, n=40, **options):
    """An agent after n rounds on arm 0, and that model's exact posterior mean and covariance."""
    rng = np.random.default_rng(2)
    problem = Problem(dim=9, arms=2, horizon=10**6, shared=shared)
    agent, size = maker(problem, seed=0, **options), 9 + problem.rows
    precision = np.diag(agent.state.ridge.factors[0].diagonal()[:size] ** -2)
    moment = np.zeros(size)
    for t in range(n):
        context, reward, arm = rng.normal(size=problem.context_shape), rng.normal(), t % 2
        agent.learn(context, arm, reward)
        if shared or arm == 0:
            point = np.r_[context[arm], np.eye(2)[arm]] if shared else np.r_[context, 1]
            precision += np.outer(point, point)
            moment += reward * point
    return agent, np.linalg.solve(precision, moment), np.linalg.inv(precision)


@pytest.mark.parametrize("shared", [False, True])
def test_recursive_ridge_is_the_closed_form(shared):
    agent, mean, covariance = taught(LinUCB, shared)
    factor = agent.state.ridge.factors[0, : len(mean), : len(mean)]
    np.testing.assert_allclose(agent.released()[0], mean[:9], atol=1e-9)
    np.testing.assert_allclose(factor.T @ factor, covariance, atol=1e-9)


def test_linucb_plays_the_highest_bound():
    agent, mean, covariance = taught(LinUCB, True, width=3)
    noise = np.sqrt(np.divide(*agent.state.ridge.noise))
    for context in np.random.default_rng(3).normal(size=(200, 2, 9)):
        points = np.hstack([context, np.eye(2)])
        bounds = points @ mean + 3 * noise * np.sqrt(np.diag(points @ covariance @ points.T))
        assert agent.act(context) == bounds.argmax()


def test_lints_plays_an_arm_as_often_as_the_posterior_prefers_it():
    agent, mean, covariance = taught(LinTS, True, width=1)
    context = np.random.default_rng(4).normal(size=(2, 9))
    gap = np.r_[context[1] - context[0], -1, 1]
    noise = np.sqrt(np.divide(*agent.state.ridge.noise))
    chance = ndtr(gap @ mean / (noise * np.sqrt(gap @ covariance @ gap)))
    arms = []
    for agent.rounds in range(2000):
        arms.append(agent.act(context))
    assert 0.05 < chance < 0.95
    assert np.mean(arms) == pytest.approx(chance, abs=0.04)


def test_ridge_estimates_the_noise():
    rng = np.random.default_rng(5)
    agent = LinUCB(Problem(dim=5, arms=1, horizon=3000), seed=0)
    contexts = rng.normal(size=(3000, 5))
    agent.play(contexts, contexts[:, :1] + rng.normal(0, 10, (3000, 1)))
    assert np.sqrt(np.divide(*agent.state.ridge.noise)) == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("link", ["logistic", "poisson"])
def test_the_laplace_form_finds_the_parameter(link):
    rng = np.random.default_rng(6)
    agent = LinUCB(Problem(dim=3, arms=1, horizon=20_000, link=link, radius=2), seed=0)
    contexts, truth = rng.uniform(-1, 1, (20_000, 3)), np.array([1, -0.7, 0])
    predictions = contexts @ truth + 1
    if link == "logistic":
        rewards = rng.random(20_000) < expit(predictions)
    else:
        rewards = rng.poisson(np.exp(predictions))
    agent.play(contexts, rewards[:, None])
    np.testing.assert_allclose(agent.estimate[0], truth, atol=0.08)


@pytest.mark.parametrize("maker", [LinUCB, LinTS])
def test_the_inverse_does_not_drift_on_huge_collinear_features(maker):
    contexts = 1e8 * (1 + 0.001 * np.random.default_rng(7).normal(size=(1000, 10)))
    agent = maker(Problem(dim=10, arms=1, horizon=1000), seed=0, intercept=False)
    agent.play(contexts, (contexts[:, :1] - contexts[:, 1:2]) / 1e5)
    images = contexts @ agent.state.ridge.factors[0, :10, :10].T
    leverages = (np.linalg.qr(contexts).Q ** 2).sum(axis=1)
    np.testing.assert_allclose((images**2).sum(axis=1), leverages, rtol=1e-5)
    np.testing.assert_allclose(agent.estimate[0] * 1e5, [1, -1] + [0] * 8, atol=1e-5)
