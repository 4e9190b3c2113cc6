"""The sensitivity and the noise of the corrective method's mechanisms."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from dpbandit.privacy.mechanisms import median, moments, survey, votes
from dpbandit.privacy.mechanisms.moments import Moments
from dpbandit.privacy.mechanisms.running import BookedSum

ANY = st.floats(allow_nan=True, allow_infinity=True)
ROWS = st.lists(ANY | st.floats(-2, 2), min_size=3, max_size=3)
USERS = st.tuples(st.integers(0, 1), ROWS, ANY, st.sampled_from([moments.INLIER, 0, 7, 99]))
ROUNDS = range(10)
quick = settings(derandomize=True, deadline=None, max_examples=200)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # uncompiled, on wild numbers


def one_users_moments(row, features, residual, bin_):
    sums = Moments.empty(2, len(features))
    moments.add_moments(sums, row, np.array(features, float), residual, bin_)
    return sums.totals.ravel()


@quick
@given(USERS, USERS)
def test_no_user_moves_the_moments_past_their_sensitivity(one, other):
    distance = np.linalg.norm(one_users_moments(*one) - one_users_moments(*other))
    assert distance <= Moments.charge("", 1, ROUNDS, 0).sensitivity + 1e-12


def test_the_moments_sensitivity_is_attained_and_not_exceeded_on_a_grid():
    grid = itertools.product(
        (0, 1), np.linspace(0, np.pi, 9), (0, 0.5, 0.9, 1, 3), np.linspace(-1, 1, 9), (-1, 0, 1)
    )
    users = np.array(
        [
            one_users_moments(row, [length * np.cos(angle), length * np.sin(angle)], u, bin_)
            for row, angle, length, u, bin_ in grid
        ]
    )
    squares = np.sum(users**2, axis=1)
    assert np.max(squares[:, None] + squares - 2 * users @ users.T) == pytest.approx(4)


def test_released_moments_are_the_plain_sums():
    rng, sums = np.random.default_rng(0), Moments.empty(1, 3)
    features, residuals = rng.uniform(-0.5, 0.5, (50, 3)), rng.uniform(-1, 1, 50)
    for row, residual in zip(features, residuals, strict=True):
        moments.add_moments(sums, 0, row.copy(), residual, moments.INLIER)
    released = sums.release(Moments.charge("", np.inf, ROUNDS, 0), rng)
    assert released.gradient[0] == pytest.approx(residuals @ features)
    assert released.gram[0] == pytest.approx(features.T @ features)
    assert (released.users[0], released.slack[0]) == pytest.approx(
        (50, np.sum(0.75 - np.abs(residuals)))
    )


def test_the_moments_noise_is_what_the_estimators_assume():
    charge = Moments.charge("", 0.5, ROUNDS, 0)
    noisy = Moments.empty(20_000, 2).release(charge, np.random.default_rng(0))
    gram = noisy.gram.reshape(-1, 4).T[[0, 1, 3]]
    parts = [noisy.gradient.T, gram, noisy.slack, noisy.users, noisy.outliers[:, 0]]
    expected = 16 * np.diag([1, 1, 2, 1, 2, 0.5, 1 / 0.36, 1 / 1.21])
    assert np.cov(np.vstack(parts)) == pytest.approx(expected, abs=1)


def test_only_the_gradient_is_carried():
    earlier, later = Moments.empty(1, 2), Moments.empty(1, 3)
    moments.add_moments(earlier, 0, np.array([0.6, 0.8]), 1.0, 3)
    later.carry_from(earlier, np.array([0.5]))
    assert later.totals[later.totals != 0] == pytest.approx([0.15, 0.2])


@quick
@given(ROWS, ROWS)
def test_no_user_moves_a_survey_past_its_sensitivity(one, other):
    surveys = [survey.Survey.empty(3, 1.0) for _ in range(2)]
    for each, row in zip(surveys, (one, other), strict=True):
        survey.add_row(each, np.array(row))
    distance = np.linalg.norm(surveys[0].totals - surveys[1].totals)
    assert distance <= survey.Survey.charge("", 1, ROUNDS).sensitivity + 1e-12


@quick
@given(USERS, ANY)
def test_a_vote_is_at_most_one(user, level):
    row, features, weight, _ = user
    box = votes.Votes.empty(2, 3)
    votes.add_votes(box, row, np.array(features), level, weight)
    assert 4 * np.abs(box.totals).max() <= box.charge("", 1, ROUNDS, 1, 0, 0).sensitivity
    assert not box.totals[1 - row].any()


@pytest.mark.parametrize("weight", [0, 0.5])
def test_votes_are_chosen_by_softmax(weight):
    rows, rng, totals = 40_000, np.random.default_rng(0), np.array([3.0, -1.0, 9.0])
    box, taken = votes.Votes.empty(rows, 3), (np.arange(rows), np.full(rows, 2))
    box.totals[:] = totals
    charge = box.charge("", 1, ROUNDS, 1, 0, 0)
    coordinates, signs = box.choose(box, weight, taken, 0.3, charge, rng)
    seen = np.bincount(coordinates[:, 0] + 2 * (signs[:, 0] < 0), minlength=4)
    chances = special.softmax((1 + weight) * np.r_[totals[:2], -totals[:2]] / 2 + [0.3, 0.3, 0, 0])
    assert stats.chisquare(seen, rows * chances).pvalue > 0.001


@quick
@given(ANY, ANY, st.lists(st.floats(-3, 3), max_size=6))
def test_no_value_moves_the_medians_scores_past_their_span(one, other, rest):
    scores = [
        median.median_scores(np.array([*rest, x]), np.linspace(-2, 2, 9)) for x in (one, other)
    ]
    assert np.ptp(scores[0] - scores[1]) <= median.median_charge("", 1, ROUNDS).sensitivity


def test_the_median_is_the_exponential_mechanism():
    grid, values, rng = np.arange(4.0), np.array([0.2, 0.9, 1.1, 1.4, 7]), np.random.default_rng(0)
    prior, charge = np.array([0, 0, 1, 0.0]), median.median_charge("", 0.5, ROUNDS)
    chosen = [median.median(values, grid, prior, charge, rng) for _ in range(3000)]
    cells = values.round().clip(0, 3)
    scores = np.array([-max((cells < point).sum(), (cells > point).sum()) for point in grid])
    chances = special.softmax(scores / 2 + prior)
    assert stats.chisquare(np.bincount(np.array(chosen, int)), 3000 * chances).pvalue > 0.001


def test_a_booked_running_sum_hides_a_user_as_well_as_its_line_says():
    """A user shifts every later release by 2. The Mahalanobis length of that shift is mu."""
    running = BookedSum(BookedSum.line("", 0.3, ROUNDS), (1, 20_000), np.random.default_rng(0))
    noise = np.array([running.add(0, np.zeros(20_000))[0] for _ in ROUNDS])
    shifts = 2 * np.tril(np.ones((10, 10)))
    squares = np.diag(shifts.T @ np.linalg.solve(np.cov(noise), shifts))
    assert np.sqrt(squares.max()) == pytest.approx(0.3, rel=0.02)
