import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from dpbandit.privacy.mechanisms import median, moments, votes

ANY = st.floats(allow_nan=True, allow_infinity=True)
USERS = st.tuples(st.integers(0, 1), st.lists(ANY | st.floats(-2, 2), min_size=3, max_size=3), ANY)
quick = settings(derandomize=True, deadline=None, max_examples=300)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # uncompiled, on wild numbers


def whitened(row, features, residual):
    """One user's moments, in units of their noise at a scale of 1."""
    sums = moments.Moments.empty(2, len(features))
    moments.add_moments(sums, row, np.array(features, float), residual)
    parts = sums.gradient, sums.gram / np.sqrt(2), sums.slack * np.sqrt(2)
    return np.concatenate([part.ravel() for part in parts])


@quick
@given(USERS, USERS)
def test_no_user_moves_the_moments_past_their_sensitivity(one, other):
    assert np.linalg.norm(whitened(*one) - whitened(*other)) <= moments.SENSITIVITY + 1e-12


def test_the_moments_sensitivity_is_attained_and_not_exceeded_on_a_grid():
    angles, residuals = np.linspace(0, np.pi, 25), np.linspace(-1, 1, 17)
    users = np.array(
        [
            whitened(row, [np.cos(angle), np.sin(angle)], residual)
            for row, angle, residual in itertools.product((0, 1), angles, residuals)
        ]
    )
    assert np.linalg.norm(users[:, None] - users, axis=2).max() == pytest.approx(2)


def test_the_moments_noise_is_what_the_whitening_assumes():
    noisy = moments.Moments.empty(20_000, 2).release(0.5, np.random.default_rng(0))
    parts = [noisy.gradient.T, noisy.gram.reshape(-1, 4).T[[0, 1, 3]], noisy.slack[None]]
    expected = 16 * np.diag([1, 1, 2, 1, 2, 0.5])
    assert np.cov(np.vstack(parts)) == pytest.approx(expected, abs=0.7)


@quick
@given(USERS, ANY)
def test_a_vote_is_at_most_one(user, level):
    row, features, weight = user
    box = votes.Votes.empty(2, 3)
    votes.add_votes(box, row, np.array(features), level, weight)
    assert 4 * np.abs(box.totals).max() <= votes.SPAN
    assert not box.totals[1 - row].any()


def test_votes_are_chosen_by_softmax_and_carried_once():
    rows, rng, totals = 40_000, np.random.default_rng(0), np.array([3.0, -1.0, 9.0])
    box, taken = votes.Votes.empty(rows, 3), np.tile([False, False, True], (rows, 1))
    box.totals[:] = totals
    for weight in (1, 0.5, 0):
        coordinates, signs = box.choose(1, 2.0, 0.5, taken, rng)
        seen = np.bincount(coordinates[:, 0] + 2 * (signs[:, 0] < 0), minlength=4)
        chances = special.softmax(weight * np.r_[totals[:2], -totals[:2]] / 2)
        assert stats.chisquare(seen, rows * chances).pvalue > 0.001


@quick
@given(ANY)
def test_any_value_counts_once(value):
    counter = median.Median.empty(np.array([-1.0, 0, 5]))
    median.add_value(counter, value)
    assert sorted(counter.counts) == [0, 0, 1]


def test_the_median_is_the_exponential_mechanism():
    grid, values, rng = np.arange(4.0), np.array([0.2, 0.9, 1.1, 1.4, 7]), np.random.default_rng(0)
    prior, chosen = np.array([0, 0, 1, 0.0]), []
    for _ in range(3000):
        counter = median.Median.empty(grid)
        for value in values:
            median.add_value(counter, value)
        chosen.append(counter.choose(2.0, prior, rng))
    cells = values.round().clip(0, 3)
    scores = np.array([-max((cells < point).sum(), (cells > point).sum()) for point in grid])
    chances = special.softmax(scores / 2 + prior)
    assert stats.chisquare(np.bincount(np.array(chosen, int)), 3000 * chances).pvalue > 0.001
