"""The budget of agents that release throughout, recomputed from the noise that they draw.

Nothing here reads an agent's charges. Its many arms give many independent copies of the noise, and
opposite extreme users give the sensitivity. The tolerance covers the sampling error.
"""

import math

import numpy as np
import pytest
from scipy import optimize
from support.reference_accountant import attained_epsilon, concentrated_epsilon

from dpbandit import Problem
from dpbandit.privacy import Budget
from dpbandit.privacy.mechanisms import gram, local
from dpbandit.registry import agent_class

HORIZON, DELTA, TOLERANCE = 8, 1e-5, 0.04


@pytest.fixture(params=[1.0, 0.85], ids=["as built", "planted shortfall"])
def check(request, monkeypatch):
    """Expects the claim to be met, or broken once the calibration gives 85% of the noise."""
    part = request.param
    mu, rho, calibrate = Budget.mu.fget, Budget.rho.fget, local._calibrate
    monkeypatch.setattr(Budget, "mu", property(lambda budget: mu(budget) / part))
    monkeypatch.setattr(Budget, "rho", property(lambda budget: rho(budget) / part**2))
    monkeypatch.setattr(local, "_calibrate", lambda epsilon: calibrate(epsilon / part))

    def compare(measured, claimed):
        if part == 1:
            assert 0.9 * claimed < measured <= (1 + TOLERANCE) * claimed
        else:
            assert measured > (1 + TOLERANCE) * claimed

    return compare


def build(name, dim, arms, horizon=HORIZON, seed=0, **options):
    problem = Problem(dim=dim, arms=arms, horizon=horizon)
    return agent_class(name)(problem, seed=seed, delta=DELTA, **options)


def sum_sensitivity(name, dim, order, **options):
    totals = []
    for reward in (1e9, -1e9):
        agent = build(name, dim, 2, **options)
        agent.learn(np.ones(dim), 0, reward)
        totals.append(agent.noise.sums.totals[0])
    return np.linalg.norm(totals[0] - totals[1], order)


def sum_noise(agent):
    """Each round's noise on the running sums: (rounds, arms, dim)."""
    draws = []
    for t in range(HORIZON):
        agent.learn(np.zeros(agent.problem.dim), 0, 0.0)
        block = agent.noise.sums.noise
        draws.append(block[t % len(block)].copy())
    return np.array(draws)


def mu_of_running_sum(noise):
    """For sensitivity 1: a user shifts every later release, by this Mahalanobis distance."""
    steps = np.tril(np.ones((len(noise), len(noise))))
    precision = np.linalg.inv(noise @ noise.T / noise.shape[1])
    return math.sqrt(np.diag(steps.T @ precision @ steps).max())


@pytest.mark.parametrize(
    ("name", "p", "epsilon"),
    [
        ("dp-fw", 1, 1),
        ("dp-fw", 1.5, 4),
        ("dp-fw", "inf", 0.5),
        ("dp-hdb", 2, 1),
        ("dp-hdb", "inf", 4),
    ],
)
def test_gaussian_running_sums(check, name, p, epsilon):
    options = {"p": p, "epsilon": epsilon} | ({"mechanism": "blt"} if name == "dp-fw" else {})
    draws = [sum_noise(build(name, 20, 200, seed=seed, **options)) for seed in range(5)]
    noise = np.concatenate(draws, axis=1)
    mu = sum_sensitivity(name, 20, 2, **options) * mu_of_running_sum(noise.reshape(HORIZON, -1))
    check(attained_epsilon(mu, [], DELTA), epsilon)
    assert abs(np.corrcoef(noise[0, ::2].ravel(), noise[0, 1::2].ravel())[0, 1]) < 0.05


def test_generalized_gaussian_tree(check):
    """Noise of scale s has a mean squared lr norm of dim s^2. Here r is the dual of p."""
    dim, order = 30, 3
    noise = np.concatenate([np.zeros((1, 200, dim)), sum_noise(build("dp-hdb", dim, 200, p=1.5))])
    rho = 0
    for end in (1, 2, 4, 8):  # the nodes that hold the first user
        scale = math.sqrt(np.mean(np.linalg.norm(noise[end], order, axis=1) ** 2) / dim)
        rho += (order - 1) * (sum_sensitivity("dp-hdb", dim, order, p=1.5) / scale) ** 2 / 2
    check(concentrated_epsilon(rho, DELTA), 1)


def test_laplace_vertices(check):
    """With one feature there are two vertices, and how often the worse one wins gives the scale."""
    span = 2 * sum_sensitivity("dp-hdb", 1, math.inf)
    gap, wrong = 20 * span, np.zeros(HORIZON)
    for seed in range(8):
        agent = build("dp-hdb", 1, 2000, seed=seed)
        agent.noise.sums.totals[:] = gap / 2
        for t in range(HORIZON):
            before = agent.estimate
            agent.learn([0.0], 0, 0.0)
            wrong[t] += np.mean(agent.estimate > before) / 8
    rho = 0
    for share in wrong:
        ratio = optimize.brentq(lambda x, share=share: math.exp(-x) * (2 + x) / 4 - share, 0, 50)
        rho += (span * ratio / gap) ** 2 / 2
    check(concentrated_epsilon(rho, DELTA), 1)


@pytest.mark.parametrize("options", [{}, {"mechanism": "tree", "clip": "worst-case"}])
def test_gram_matrices(check, monkeypatch, options):
    dim, releases, release = 40, [], gram.RunningGram.release

    def recorded(mechanism):
        releases.append(release(mechanism))
        return releases[-1]

    def released(*first_user):
        releases.clear()
        agent = build("dp-ucb", dim, 20, horizon=HORIZON + 1, growth=1, **options)
        for user in [first_user] + [(np.zeros(dim), 0, 0.0)] * HORIZON:
            agent.learn(*user)
        return np.array(releases)

    monkeypatch.setattr(gram.RunningGram, "release", recorded)
    one, other = (released(1e9 * np.eye(dim)[j], 0, 0.0) for j in (0, 1))
    rows, columns = np.triu_indices(dim, 1)
    noise = math.sqrt(2) * one[:, 1:, rows, columns]  # each of these entries appears twice
    diagonal = np.diagonal(one[0, 1:], axis1=1, axis2=2)
    assert diagonal.std() == pytest.approx(noise[0].std(), rel=0.1)
    mu = np.linalg.norm(one[0] - other[0]) * mu_of_running_sum(noise.reshape(HORIZON, -1))
    check(attained_epsilon(mu, [], DELTA), 1)


def test_local_reports(check):
    """Reports far along a user's gradient are e^epsilon times likelier than opposite ones."""
    agent, components = build("ldp-sgd", 3, 2, horizon=60_000, epsilon=2), []
    for _ in range(60_000):
        agent.learn([1e9, 0, 0], 0, -1e30)
        components.append(agent.state.report[0, 0])
    edge = np.quantile(components, 0.6)
    check(math.log(0.4 / np.mean(np.array(components) < -edge)), 2)
