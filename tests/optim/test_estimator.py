"""The scikit-learn estimator."""

import pickle

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from dpbandit import InputError, PrivateGLM
from dpbandit.optim import CorrectiveFrankWolfe, NoisySGD, SmoothedFrankWolfe

TRUTH = np.array([0.5, -0.3, 0, 0, 0])
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (6000, 5))
Y = X @ TRUTH + 0.05 * RNG.standard_normal(len(X))


@pytest.mark.parametrize("model", [PrivateGLM(), PrivateGLM(horizon=1000), PrivateGLM(NoisySGD)])
def test_it_passes_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


@pytest.mark.parametrize("optimizer", [None, SmoothedFrankWolfe, NoisySGD])
def test_a_pipeline_recovers_the_weights_from_sorted_rows(optimizer):
    order = np.argsort(Y)
    model = PrivateGLM(optimizer, random_state=0)
    pipeline = make_pipeline(FunctionTransformer(lambda x: x / 50), model)
    assert pipeline.fit(50 * X[order], Y[order]).score(50 * X, Y) > 0.95
    np.testing.assert_allclose(model.coef_, TRUTH, atol=0.05)
    assert model.privacy_.spent() == pytest.approx(1, rel=0.02)


def test_partial_fit_is_the_optimizers_stream_and_stops_at_the_horizon():
    model = PrivateGLM(horizon=len(X), random_state=3)
    for rows in np.array_split(np.arange(len(X)), 7):
        model.partial_fit(X[rows], Y[rows] + 2)
    optimizer = CorrectiveFrankWolfe(5, len(X), radius=1e30, seed=3)
    optimizer.update_many(X, Y + 2)
    np.testing.assert_array_equal(model.predict(X), X @ optimizer.estimate + optimizer.intercept)
    with pytest.raises(InputError, match="all the samples"):
        model.partial_fit(X[:1], Y[:1])
    assert not hasattr(PrivateGLM(), "partial_fit")
    assert not hasattr(PrivateGLM(NoisySGD, horizon=10), "partial_fit")


def test_large_coefficients_are_shrunk_only_if_asked():
    np.testing.assert_allclose(
        PrivateGLM(random_state=0).fit(X, 100 * Y).coef_, 100 * TRUTH, atol=5
    )
    assert np.abs(PrivateGLM(radius=2, random_state=0).fit(X, 100 * Y).coef_).sum() <= 2


def test_an_optimizer_must_be_a_class():
    with pytest.raises(InputError, match="must be a class"):
        PrivateGLM("dp-cfw").fit(X, Y)


def test_the_logistic_link_predicts_probabilities():
    chances = 1 / (1 + np.exp(-X @ (6 * TRUTH)))
    clicks = np.random.default_rng(1).random(len(X)) < chances
    model = PrivateGLM(link="logistic", epsilon=4, random_state=0).fit(X, clicks)
    assert np.abs(model.predict(X) - chances).mean() < 0.06


@pytest.mark.parametrize("optimizer", [None, SmoothedFrankWolfe, NoisySGD])
def test_a_saved_model_holds_no_optimizer_and_no_generator(optimizer):
    saved = pickle.dumps(PrivateGLM(optimizer).fit(X, Y))
    assert b"numpy.random" not in saved
    assert b"dpbandit.privacy.mechanisms" not in saved
