import numpy as np
import pytest
from scipy import stats

from dpbandit.numerics.sampling import LANES, Sampler
from dpbandit.numerics.ziggurat import LAYERS, POSITIONS, ziggurat


def sampler(order=2):
    return Sampler.seeded(np.random.default_rng(0), order)


def law(order):
    return stats.gennorm(order, scale=order ** (1 / order))


def drawn(fill, count, *options):
    numbers = np.empty(count)
    fill(numbers, *options)
    return numbers


@pytest.fixture(scope="module")
def normals():
    return drawn(sampler().normal, 2_000_000)


def test_each_lane_is_numpys_sfc64():
    source = sampler()
    states, counter = source.words[-3 * LANES - 1 : -1].reshape(3, -1).copy(), source.words[-1]
    lanes = drawn(source.uniform, 100 * LANES).reshape(100, LANES).T
    for state, lane in zip(states.T, lanes, strict=True):
        bits = np.random.SFC64()
        bits.state = bits.state | {"state": {"state": np.append(state, counter)}}
        assert np.array_equal(lane, np.random.Generator(bits).random(100))


@pytest.mark.parametrize("order", [2.0, 2.01, 3.0, 9.5, 100.0])
def test_the_layers_have_equal_areas_and_cover_the_curve(order):
    def curve(x):
        return law(order).pdf(x) / law(order).pdf(0)

    _, tail, heights, units, limits = ziggurat(order)
    edges, rate = units[:LAYERS] * POSITIONS, tail ** (order - 1)
    lowest = curve(tail) * (tail + 1 / rate)
    assert edges * np.diff(heights) == pytest.approx(np.full(LAYERS, lowest), rel=1e-9)
    assert curve(edges[1:]) == pytest.approx(heights[1:-1], rel=1e-9)
    assert heights[-1] >= 1
    assert curve(np.abs(units * limits)) == pytest.approx(np.tile(heights[1:].clip(0, 1), 2))
    beyond = np.linspace(1e-3, 3, 100)
    assert (curve(tail + beyond) <= curve(tail) * np.exp(-rate * beyond)).all()


@pytest.mark.parametrize("order", [2, 3, 9.5])
def test_numbers_have_their_law_in_the_bulk_and_in_the_wedges(order):
    """Only the outer layers' wedges are wide enough for a wrong rejection to show."""
    numbers = np.sort(drawn(sampler(order).normal, 20_000_000))
    outer = np.geomspace(2e-6, 2e-3, 33)
    for inner in (np.arange(1, 20) / 20, np.arange(1, 5000) / 5000, np.r_[outer, 1 - outer[::-1]]):
        shares = np.r_[0, inner, 1]
        counts = np.diff(numbers.searchsorted(law(order).ppf(shares)))
        assert stats.chisquare(counts, np.diff(shares) * len(numbers)).pvalue > 1e-3


@pytest.mark.parametrize("order", [2, 3])
def test_the_tail_has_its_mass_and_shape_on_both_sides(order):
    source, tails = sampler(order), []
    start = source.layers.tail
    for _ in range(3000):
        numbers = drawn(source.normal, 100_000)
        tails.extend(numbers[np.abs(numbers) > start])
    mass = law(order).sf(start)
    assert stats.binomtest(len(tails), 3000 * 100_000, 2 * mass).pvalue > 1e-3
    assert stats.kstest(law(order).sf(np.abs(tails)) / mass, "uniform").pvalue > 1e-3
    assert stats.binomtest(int(np.sum(np.array(tails) > 0)), len(tails)).pvalue > 1e-3


@pytest.mark.parametrize("lag", [1, 2, LANES - 1, LANES, 8 * LANES])
def test_numbers_are_uncorrelated_within_and_between_lanes(normals, lag):
    for values in (normals, normals**2):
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
