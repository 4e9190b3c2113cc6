"""The budget of agents that release between epochs, recomputed from the noise that they add.

A run records every noisy release. Runs with one user replaced are then given the same releases,
so all that differs is what that user does to each mechanism's input. That, over the noise really
added, is the user's cost. Nothing here reads an agent's charges.
"""

import itertools
import math
import sys
from typing import NamedTuple

import numpy as np
import pytest
from support.reference_accountant import attained_epsilon

from dpbandit import Problem
from dpbandit.privacy import selection
from dpbandit.privacy.audit.streams import ordinary_stream
from dpbandit.registry import agent_class

DELTA = 1e-5


class Release(NamedTuple):
    time: int
    exact: np.ndarray
    scale: float
    picks: int  # 0 for Gaussian noise
    output: np.ndarray


class Tap:
    """Stands between an agent and its noise, to record releases or to replay recorded ones."""

    def __init__(self, monkeypatch, part):
        self.part, self.log, self.script, self.agent = part, [], None, None
        tap, top = self, selection.gumbel_top

        class Normals(NamedTuple):
            """Standard normal draws, which note what they are multiplied by and added to."""

            draws: np.ndarray
            scale: float = 1.0
            __array_ufunc__ = None

            def __rmul__(self, factor):
                return Normals(self.draws, self.scale * factor)

            def __radd__(self, exact):
                assert self.draws.shape == np.shape(exact)
                scale = self.scale * tap.part
                return tap.released(exact, scale, 0, exact + scale * self.draws)

        class Source(np.random.Generator):
            def standard_normal(self, size):
                return Normals(super().standard_normal(size))

        def choose(scores, picks, scale, rng):
            scale *= tap.part
            return tap.released(scores, scale, picks, top(scores, picks, scale, rng))

        def choose_charged(scores, charge, rng):
            return choose(scores, charge.uses, charge.scale, rng)

        def generator(seed, role):
            return (Source if role == "privacy" else np.random.Generator)(np.random.SFC64(seed))

        replacements = {"gumbel_top": choose, "noisy_top": choose_charged, "generator": generator}
        for name, module in list(sys.modules.items()):
            for key, replacement in replacements.items():
                if name.startswith("dpbandit.") and module is not selection and key in vars(module):
                    monkeypatch.setattr(module, key, replacement)

    def released(self, exact, scale, picks, output):
        if self.script is not None:
            output = self.script[len(self.log)].output
        self.log.append(Release(self.agent.rounds, np.array(exact), scale, picks, output))
        return output.copy()

    def run(self, agent, stream, place=0, user=None):
        self.agent, self.log = agent, []
        arms = [agent.play(stream.contexts[:place], stream.rewards[:place])]
        if user:
            agent.act(user[0])
            agent.learn(*user)
        arms.append(agent.play(stream.contexts[agent.rounds :], stream.rewards[agent.rounds :]))
        return self.log, np.concatenate(arms), agent.estimate


def extreme_users(problem):
    shape, alternating = problem.context_shape, (-1.0) ** np.arange(problem.dim)
    for direction, size in ((1, 3), (-1, 3), (alternating, 3), (1, 1e9), (-1, 1e9)):
        for reward in (1e30, -1e30):
            yield np.broadcast_to(size * direction, shape) * 1.0, 0, reward
    yield np.ones(shape), 1, 1e30
    yield np.zeros(shape), 0, 0.0
    yield np.full(shape, 1e308), 1, -1e308


def cost(one_log, other_log):
    """What telling two users apart costs: the Gaussian releases' mu, and each pick's loss range."""
    mus, ranges = [], []
    for one, other in zip(one_log, other_log, strict=True):
        assert (one.time, one.scale, one.picks) == (other.time, other.scale, other.picks)
        if np.array_equal(one.exact, other.exact):
            continue
        np.testing.assert_array_equal(np.isfinite(one.exact), np.isfinite(other.exact))
        change = (np.ma.masked_invalid(one.exact) - np.ma.masked_invalid(other.exact)) / one.scale
        if one.picks:
            ranges += [change.ptp(axis=-1).sum()] * one.picks
        else:
            mus.append(np.linalg.norm(change))
    return math.hypot(*mus), ranges


def measured_epsilons(monkeypatch, part, name, shared=False, dim=8, horizon=1500, **options):
    """For the first user of each of the first epochs."""
    maker, problem = agent_class(name), Problem(dim=dim, arms=2, horizon=horizon, shared=shared)
    tap, stream = Tap(monkeypatch, part), ordinary_stream(problem)

    def run(*replacement):
        return tap.run(maker(problem, seed=0, delta=DELTA, **options), stream, *replacement)

    tap.script, _, estimate = run()
    for place in sorted({0, *(release.time for release in tap.script)})[:-1][:5]:
        runs = [run(place, user) for user in extreme_users(problem)]
        for _, arms, final in runs:  # with the releases fixed, nothing else may carry the user
            np.testing.assert_array_equal(arms, runs[0][1])
            np.testing.assert_array_equal(final, estimate)
        costs = [cost(one[0], other[0]) for one, other in itertools.combinations(runs, 2)]
        mu, ranges = max(costs, key=lambda cost: math.hypot(2 * cost[0], *cost[1]))
        yield attained_epsilon(mu, ranges, DELTA)


CASES = [
    ("dp-cfw", {"dim": 30}),
    ("dp-cfw", {"dim": 30, "shared": True}),
    ("dp-cfw", {"p": 2}),
    ("batch-fw", {"p": 1}),
    ("batch-fw", {"p": 1.5, "shared": True}),
    ("batch-fw", {"p": 2, "intercept_share": 0}),
    ("fliphat", {}),
    ("fliphat", {"shared": True, "steps": 2}),
]


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_the_noise_added_pays_for_the_claim(monkeypatch, name, options):
    epsilons = list(measured_epsilons(monkeypatch, 1.0, name, epsilon=1, **options))
    assert 0.8 < max(epsilons) <= 1.002  # the reference accountant rounds losses to 0.001


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_a_planted_shortfall_shows(monkeypatch, name, options):
    epsilons = measured_epsilons(monkeypatch, 0.8, name, epsilon=1, **options)
    assert any(epsilon > 1.002 for epsilon in epsilons)


def test_a_gumbel_choice_has_the_scale_that_it_is_given():
    """The tap takes that scale on trust. Picks follow the softmax, without replacement."""
    scores = np.tile([0.0, 3.0, 6.0], (100_000, 1))
    first, second = selection.gumbel_top(scores, 2, 3.0, np.random.default_rng(0)).T
    weights = np.exp([0, 1, 2])
    np.testing.assert_allclose(np.bincount(first) / 1e5, weights / weights.sum(), atol=0.005)
    assert np.mean(second[first == 2]) == pytest.approx(math.e / (1 + math.e), abs=0.005)
