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
from reference_accountant import attained_epsilon

from dpbandit import Problem
from dpbandit.privacy import selection
from dpbandit.privacy.audit.streams import ordinary_stream
from dpbandit.registry import agent_class

DELTA = 1e-5


class Release(NamedTuple):
    time: int
    exact: np.ndarray
    scale: np.ndarray | float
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

        def generator(seed, role):
            return (Source if role == "privacy" else np.random.Generator)(np.random.SFC64(seed))

        for name, module in list(sys.modules.items()):
            for key, replacement in (("gumbel_top", choose), ("generator", generator)):
                if name.startswith("dpbandit.") and key in vars(module):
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


def cost(versions):
    """The most that any two users' versions of one release differ, in units of its noise."""
    first = versions[0]
    assert all(np.array_equal(other.scale, first.scale) for other in versions)
    assert all(np.array_equal(np.isinf(other.exact), np.isinf(first.exact)) for other in versions)
    worst = 0.0
    for one, other in itertools.combinations(versions, 2):
        if not np.array_equal(one.exact, other.exact):
            change = np.ma.masked_invalid(one.exact) - np.ma.masked_invalid(other.exact)
            change /= first.scale
            worst = max(
                worst, change.ptp(axis=-1).sum() if first.picks else math.hypot(*change.flat)
            )
    return worst


def measured_epsilons(monkeypatch, part, name, shared=False, dim=8, horizon=1500, **options):
    """For the first user of each of the first epochs."""
    maker, problem = agent_class(name), Problem(dim=dim, arms=2, horizon=horizon, shared=shared)
    tap, stream = Tap(monkeypatch, part), ordinary_stream(problem)

    def run(*replacement):
        return tap.run(maker(problem, seed=0, delta=DELTA, **options), stream, *replacement)

    tap.script, _, estimate = run()
    for place in sorted({0, *(release.time for release in tap.script)})[:-1][:5]:
        runs = [run(place, user) for user in extreme_users(problem)]
        for log, arms, final in runs:  # with the releases fixed, nothing else may carry the user
            assert [release.time for release in log] == [release.time for release in tap.script]
            np.testing.assert_array_equal(arms, runs[0][1])
            np.testing.assert_array_equal(final, estimate)
        mus, ranges = [], []
        for versions in zip(*(log for log, _, _ in runs), strict=True):
            if versions[0].picks:
                ranges += [cost(versions)] * versions[0].picks
            else:
                mus.append(cost(versions))
        yield attained_epsilon(math.hypot(*mus), ranges, DELTA)


CASES = [
    ("batch-fw", {"p": 1}),
    ("batch-fw", {"p": 1.5, "shared": True}),
    ("batch-fw", {"p": 2, "intercept_share": 0}),
    ("fliphat", {}),
    ("fliphat", {"shared": True, "steps": 2}),
]


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_the_noise_added_pays_for_the_claim(monkeypatch, name, options):
    epsilons = list(measured_epsilons(monkeypatch, 1.0, name, epsilon=1, **options))
    assert 0.7 < max(epsilons) <= 1.002  # the reference accountant rounds losses to 0.001


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_a_planted_shortfall_shows(monkeypatch, name, options):
    epsilons = measured_epsilons(monkeypatch, 0.7, name, epsilon=1, **options)
    assert any(epsilon > 1.002 for epsilon in epsilons)
