"""No finite input moves a mechanism's input by more than its declared sensitivity."""

import functools
import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dpbandit.core.samples import Samples
from dpbandit.privacy import Budget, GaussianSum, RunningSum, VertexChoice
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms import gradients
from dpbandit.privacy.mechanisms.batch import BatchMean
from dpbandit.privacy.mechanisms.gram import RunningGram
from dpbandit.privacy.mechanisms.local import Randomiser

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
ROUNDING = 1 + 1e-9
BUDGET, NO_NOISE = Budget(1, 1e-5), Budget(math.inf, 1e-5)
RNG = np.random.default_rng(0)

magnitudes = st.builds(
    lambda sign, power: sign * 10.0**power, st.floats(-1, 1), st.integers(-323, 308)
)
numbers = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-3, 3) | magnitudes
vectors = arrays(float, 3, elements=numbers)
clips = st.sampled_from([1e-60, 1e-3, 1.0, 1e60])
users = st.tuples(st.integers(0, 1), vectors, numbers)  # an arm, features and a reward


@st.composite
def neighbours(draw):
    """Two users. Opposites move a sum furthest, so they come up often."""
    arm, features, reward = user = draw(users)
    opposites = st.sampled_from([(arm, -features, reward), (arm, features, -reward)])
    return user, draw(opposites | users)


def distance(one, other, order, unit):
    """Between two arrays of rows, in units: the rows' costs add as squares."""
    return np.linalg.norm(np.linalg.norm((one - other) / unit, order, axis=-1))


def spread(one, other):
    """The lengths of the intervals that hold each row's changes, added up."""
    return np.ptp(one - other, axis=-1).sum()


@quick
@given(neighbours(), clips)
@example([(0, np.array([sign * 3.9e263, 0, 0]), 0) for sign in (1, -1)], 1e-60)  # a subnormal ratio
def test_gaussian_sum(pair, clip):
    sums = [GaussianSum.empty(2, 3, clip) for _ in pair]
    for mechanism, (arm, features, _) in zip(sums, pair, strict=True):
        mechanism.add(arm, features)
    declared = sums[0].charge("", 1, range(1)).sensitivity
    assert distance(sums[0].totals, sums[1].totals, 2, declared) <= ROUNDING


@quick
@given(neighbours(), clips, st.sampled_from([2, 3, 9.2]))
def test_running_sum(pair, clip, order):
    options = {"clip": clip, "budget": NO_NOISE, "rng": RNG, "mechanism": "tree", "order": order}
    one, other = (RunningSum(2, 3, 1, **options).add(arm, features) for arm, features, _ in pair)
    declared = RunningSum(2, 3, 1, **options).charge("").sensitivity
    assert distance(one, other, order, declared) <= ROUNDING


@quick
@given(neighbours(), clips)
def test_vertex_choice(pair, clip):
    scores = []
    for arm, features, _ in pair:
        mechanism = VertexChoice(2, 3, 1, clip=clip, budget=BUDGET, rng=RNG)
        mechanism.add(arm, features)
        scores.append(np.hstack([mechanism.sums.totals, -mechanism.sums.totals]))
    assert spread(*scores) <= mechanism.charge("").sensitivity * ROUNDING


@quick
@given(neighbours(), clips, st.sampled_from([2.0, 3.0]))
def test_batch_mean(pair, clip, order):
    mechanism = BatchMean(clip, order, 1, 1, NO_NOISE, RNG)
    one, other = (mechanism.release(np.array([x]), np.array([weight])) for _, x, weight in pair)
    assert distance(one, other, order, mechanism.charge("").sensitivity) <= ROUNDING


@quick
@given(neighbours(), clips)
def test_running_gram(pair, clip):
    grams = []
    for arm, features, _ in pair:
        mechanism = RunningGram(2, 3, 1, 1, clip=clip, budget=NO_NOISE, rng=RNG)
        mechanism.add(np.array([arm]), np.array([features]))
        grams.append(mechanism.release().ravel())
    assert distance(*grams, 2, mechanism.charge("").sensitivity) <= ROUNDING


@quick
@given(users, clips)
def test_a_local_report_shows_its_input_only_through_one_component(user, clip):
    """Apart from the user's direction, a report is the same noise as a silent user's."""
    arm, features, _ = user
    randomiser = Randomiser(2, 3, 1, clip=clip, epsilon=1, rng=np.random.default_rng(1))
    report = randomiser.report(arm, features) / randomiser.draws.deviation
    direction = np.zeros((2, 3))
    direction[arm] = randomiser.draws.direction
    along, normals = np.sum(report * direction), randomiser.draws.normals[0]
    assert np.linalg.norm(direction) == pytest.approx(1)
    assert abs(along) == pytest.approx(abs(randomiser.draws.components[0]))
    rest = normals - np.sum(normals * direction) * direction
    np.testing.assert_allclose(report - along * direction, rest, atol=1e-9)


GAPS = np.array([-9, -1, 1, 9.0]), np.zeros(3)
SEARCH = functools.partial(gradients.LineSearch, "search")
BATCH_MECHANISMS = {
    "gradient": (gradients.NoisyGradient, (), ()),
    "vertex": (gradients.NoisyVertex, (), ()),
    "peeling": (gradients.Peeling, (2, 0.5), (1.0,)),
    "offsets": (SEARCH, GAPS, (None,)),
    "step length": (SEARCH, GAPS, (np.array([[1, -2, 0.0], [0, 3, 1]]),)),
}


@pytest.mark.parametrize("name", BATCH_MECHANISMS)
@quick
@given(neighbours(), st.integers(0, 2), arrays(float, (2, 3), elements=st.floats(-2, 2)))
def test_batch_gradients(name, pair, link, weights):
    kind, options, arguments = BATCH_MECHANISMS[name]
    inputs = []

    def record(charge, exact, randomise):
        inputs[-1].append(exact.copy())
        return exact if charge.noise == "gaussian" else np.tile(np.arange(charge.uses), (2, 1))

    mechanism = kind(link, 0.5, RNG, *options)
    charges = mechanism.charges(1.0, range(1))
    for arm, features, reward in pair:
        batch = Samples.empty(range(1), 3)
        batch.rows[0], batch.arms[0], batch.rewards[0] = features, arm, reward
        inputs.append([])
        with mock.patch("dpbandit.privacy.release.release", record):
            mechanism.release(Epoch(range(1), charges, ()), batch, weights, np.zeros(2), *arguments)
    for charge, one, other in zip(charges, *inputs, strict=True):
        moved = spread(one, other) if charge.noise == "gumbel" else distance(one, other, 2, 1)
        assert moved <= charge.sensitivity * ROUNDING
