import math

import numba
import numpy as np
import pytest

from dpbandit.numerics.vectors import norm

compiled_norm = numba.njit(lambda vector, order: norm(vector, order))
ORDERS = [1.0, 1.1, 1.5, 2.0, 3.0, 11.0, math.inf]


@pytest.mark.parametrize("order", ORDERS)
def test_norms_agree_with_numpy_at_every_scale(order):
    vector = np.random.default_rng(0).normal(size=37)
    scales = 10.0 ** np.arange(-300, 301)
    norms = np.array([compiled_norm(scale * vector, order) for scale in scales])
    assert norms / scales == pytest.approx(np.linalg.norm(vector, order), rel=1e-12)


@pytest.mark.parametrize("order", ORDERS)
def test_a_norm_passes_zero_infinity_and_nan_through(order):
    norms = [compiled_norm(np.r_[np.zeros(20), odd], order) for odd in (0, -np.inf, np.nan)]
    assert np.array_equal(norms, [0, np.inf, np.nan], equal_nan=True)
