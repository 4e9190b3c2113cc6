"""The private optimizers as a scikit-learn estimator."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from dpbandit.checks import InputError
from dpbandit.core import links
from dpbandit.core.problem import LINKS
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.batch.optimizer import BatchOptimizer
from dpbandit.optim.corrective.optimizer import CorrectiveFrankWolfe

_NO_LIMIT = 1e30  # a radius must be finite


def _streams(model: "PrivateGLM") -> bool:
    if not hasattr(model.optimizer or CorrectiveFrankWolfe, "update_many"):
        raise AttributeError("partial_fit needs an optimizer that takes samples one by one")
    if model.horizon is None:
        raise AttributeError("partial_fit needs horizon, the most samples that the budget covers")
    return True


class PrivateGLM(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A generalized linear model, fitted by a private optimizer. It predicts the mean target.

    All coefficients from one `fit` and the `partial_fit` calls after it are together
    (epsilon, delta)-DP when one sample is replaced. Each `fit` spends the budget anew.

    Args:
        optimizer: A class of `dpbandit.optim`. By default `CorrectiveFrankWolfe`.
        epsilon: The budget, with `delta`.
        delta: By default min(1e-5, 0.1 / samples).
        radius: Of the ball that holds the coefficients. By default `CorrectiveFrankWolfe` leaves
            them free. The other optimizers scale their steps by it, and take 1.
        link: "identity" (least squares), "logistic" or "poisson".
        horizon: The most samples that it will take. `partial_fit` needs it, and until that many
            have come the estimator holds state that is not private.
        options: The optimizer's other options, such as `p` or `reward_bound`.
        random_state: A whole number, for tests and studies. One that is known, or used for two
            fits, voids the guarantee.

    Attributes:
        coef_: The released coefficients.
        intercept_: The released intercept, or 0 if the optimizer fits none.
        privacy_: The guarantee, and the mechanisms that pay for it.
    """

    def __init__(
        self,
        optimizer: type | None = None,
        *,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        radius: float | None = None,
        link: str = "identity",
        horizon: int | None = None,
        options: dict[str, Any] | None = None,
        random_state: Seed = None,
    ) -> None:
        self.optimizer = optimizer
        self.epsilon = epsilon
        self.delta = delta
        self.radius = radius
        self.link = link
        self.horizon = horizon
        self.options = options
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start afresh, and learn from these samples in a random order."""
        rows, targets = validate_data(self, X, y, y_numeric=True)
        order = generator(self.random_state, "order").permutation(len(rows))
        return self._learn(self._new_optimizer(len(rows)), rows[order], targets[order])

    @available_if(_streams)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from further samples, in their order. No sample may come twice."""
        first = not hasattr(self, "coef_")
        rows, targets = validate_data(self, X, y, y_numeric=True, reset=first)
        optimizer = self._new_optimizer(len(rows)) if first else self._unfinished
        if optimizer is None:
            raise InputError("this model has taken all the samples that its budget covers")
        return self._learn(optimizer, rows, targets)

    def predict(self, X: ArrayLike) -> Floats:
        """Each row's mean target. Under the logistic link that is a probability."""
        check_is_fitted(self, "coef_")
        rows = validate_data(self, X, reset=False)
        return links.means(LINKS.index(self.link), rows @ self.coef_ + self.intercept_)

    def _new_optimizer(self, samples: int) -> Any:
        if not isinstance(self.optimizer, type | None):
            raise InputError(f"optimizer = {self.optimizer!r} must be a class of dpbandit.optim")
        build = self.optimizer or CorrectiveFrankWolfe
        radius = _NO_LIMIT if issubclass(build, CorrectiveFrankWolfe) else 1.0
        return build(
            self.n_features_in_,
            samples if self.horizon is None else self.horizon,
            epsilon=self.epsilon,
            delta=self.delta,
            radius=radius if self.radius is None else self.radius,
            link=self.link,
            seed=self.random_state,
            **self.options or {},
        )

    def _learn(self, optimizer: Any, rows: Floats, targets: Floats) -> Self:
        if isinstance(optimizer, BatchOptimizer):
            optimizer.fit(rows, targets)
            finished = True
        else:
            optimizer.update_many(rows, targets)
            finished = optimizer.rounds == optimizer.problem.horizon
        # An optimizer holds exact sums and its generator, which a saved model must not give away.
        self._unfinished = None if finished else optimizer
        self.coef_, self.intercept_ = optimizer.estimate, getattr(optimizer, "intercept", 0.0)
        self.privacy_ = optimizer.privacy
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on a few hundred samples, the noise dominates
        return tags
