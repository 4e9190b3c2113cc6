import numba
import numpy as np
import pytest

from dpbandit.core.sparse import Packed, predict_packed

predicted = numba.njit(lambda packed, context, scores: predict_packed(packed, context, scores))


@pytest.mark.parametrize("density", [0, 0.02, 0.1, 0.5, 1])
@pytest.mark.parametrize(("models", "rows"), [(4, 1), (1, 4)])
def test_packed_predictions_are_the_plain_products(density, models, rows):
    rng = np.random.default_rng(0)
    parameters = rng.normal(size=(models, 200)) * (rng.random((models, 200)) < density)
    context, scores = rng.normal(size=(rows, 200)), np.full(4, np.nan)
    packed = Packed.of(parameters)
    predicted(packed, context, scores)
    assert scores == pytest.approx((parameters * context).sum(1), abs=1e-12)
    assert (packed.values.size < parameters.size) == (density <= 0.1)
