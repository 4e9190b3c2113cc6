import numpy as np
import pytest
from scipy import integrate, stats

from dpbandit.sampling import EDGES, LANES, LAYERS, TAIL, Sampler


def sampler(seed=0):
    return Sampler.seeded(np.random.default_rng(seed))


def drawn(fill, count, *options):
    numbers = np.empty(count)
    fill(numbers, *options)
    return numbers


@pytest.fixture(scope="module")
def normals():
    return drawn(sampler().normal, 20_000_000)


def test_each_lane_is_numpys_sfc64():
    source = sampler()
    states, counter = source.words[-3 * LANES - 1 : -1].reshape(3, -1).copy(), source.words[-1]
    lanes = drawn(source.uniform, 100 * LANES).reshape(100, LANES).T
    for state, lane in zip(states.T, lanes, strict=True):
        bits = np.random.SFC64()
        bits.state = bits.state | {"state": {"state": np.append(state, counter)}}
        assert np.array_equal(lane, np.random.Generator(bits).random(100))


def test_the_layers_have_equal_areas():
    tail, _ = integrate.quad(stats.norm.pdf, TAIL, np.inf, epsabs=0, epsrel=1e-13)
    lowest = TAIL * stats.norm.pdf(TAIL) + tail
    areas = EDGES[1:-1] * np.diff(stats.norm.pdf(EDGES[1:]))
    assert areas == pytest.approx(np.full(LAYERS - 1, lowest), rel=1e-10)
    assert EDGES[0] * stats.norm.pdf(TAIL) == pytest.approx(lowest, rel=1e-10)


@pytest.mark.parametrize("bins", [20, 5000])
def test_normal_numbers_fill_equally_likely_bins_equally(normals, bins):
    counts = np.bincount((stats.norm.cdf(normals) * bins).astype(int), minlength=bins)
    assert stats.chisquare(counts).pvalue > 1e-3


def test_the_wedges_and_tails_have_the_normal_mass(normals):
    """Only the outer layers' wedges are wide enough for a wrong rejection to show."""
    cuts = np.r_[0, np.linspace(3, 4.6, 33), np.inf]
    counts, _ = np.histogram(np.abs(normals), cuts)
    assert stats.chisquare(counts, -2 * np.diff(stats.norm.sf(cuts)) * len(normals)).pvalue > 1e-3


def test_the_tail_has_the_normal_shape_on_both_sides():
    source, tails = sampler(), []
    for _ in range(3000):
        numbers = drawn(source.normal, 100_000)
        tails.extend(numbers[np.abs(numbers) > TAIL])
    assert stats.kstest(np.abs(tails), stats.truncnorm(TAIL, np.inf).cdf).pvalue > 1e-3
    assert stats.binomtest(int(np.sum(np.array(tails) > 0)), len(tails)).pvalue > 1e-3


@pytest.mark.parametrize("lag", [1, 2, LANES - 1, LANES, 8 * LANES])
def test_numbers_are_uncorrelated_within_and_between_lanes(normals, lag):
    for values in (normals[:2_000_000], normals[:2_000_000] ** 2):
        assert stats.pearsonr(values[lag:], values[:-lag]).pvalue > 1e-3


@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_the_stream_does_not_depend_on_the_sizes_of_calls(kind):
    whole, pieces = (getattr(sampler(), kind) for _ in range(2))
    parts = np.concatenate([drawn(pieces, size) for size in [*range(600), *[1] * 50_000]])
    assert np.array_equal(parts, drawn(whole, len(parts)))


@pytest.mark.parametrize("scale", [0.1, 10])
def test_the_scale_is_a_standard_deviation(normals, scale):
    assert np.array_equal(drawn(sampler().normal, 100_000, scale), scale * normals[:100_000])


def test_an_array_that_cannot_be_filled_in_place_is_refused():
    with pytest.raises(ValueError, match="copy"):
        sampler().normal(np.zeros((3, 4)).T)
