import gymnasium as gym
import numpy as np
import pytest

from dpbandit import InputError, Problem
from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import problem_of


def geometry_of(low, high, **given):
    env = gym.Env()
    env.observation_space = gym.spaces.Box(np.float64(low), np.float64(high), dtype=np.float64)
    env.action_space = gym.spaces.Discrete(2)
    return Geometry.of(problem_of(env, horizon=9, **given))


@pytest.mark.parametrize(
    ("low", "high", "given", "centre", "scale"),
    [
        ([18, 0, 7], [90, 1, 7], {}, [54, 0.5, 7], [36, 0.5, 1]),
        ([[0, 2], [1, 0]], [[2, 3], [4, 6]], {}, [2, 3], [2, 3]),  # a row for each arm
        ([10, -np.inf], [20, 3e38], {}, [15, 0], [5, 1]),
        ([0, 0], [1e6, 2], {"context_bound": 4}, [2, 1], [2, 1]),
        ([-3, -3], [3, 3], {}, [0, 0], [1, 1]),
        ([0] * 20, [255] * 20, {}, [0] * 20, [1] * 20),
    ],
)
def test_a_box_gives_centres_and_scales(low, high, given, centre, scale):
    geometry = geometry_of(low, high, **given)
    assert geometry.centre == pytest.approx(centre)
    assert 1 / geometry.factor == pytest.approx(scale)


def test_public_moments_standardise_and_predictions_convert_back():
    rng = np.random.default_rng(0)
    rows = rng.normal([50, -3], [10, 0.01], (100, 2))
    moments = {"feature_mean": rows.mean(0), "feature_covariance": np.cov(rows.T, ddof=0)}
    geometry, standard = Geometry.of(Problem(dim=2, arms=3, horizon=9, **moments)), rows.copy()
    geometry.standardise(standard)
    assert [*standard.mean(0), *standard.std(0)] == pytest.approx([0, 0, 1, 1], abs=1e-9)
    weights, intercepts = rng.normal(size=(3, 2)), rng.normal(size=3)
    given = rows @ geometry.weights(weights).T + geometry.intercepts(weights, intercepts)
    assert given == pytest.approx(standard @ weights.T + intercepts)


def test_a_range_that_is_upside_down_is_refused():
    with pytest.raises(InputError, match="at most feature_high"):
        Problem(dim=1, arms=2, horizon=9, feature_low=[1], feature_high=[0])
