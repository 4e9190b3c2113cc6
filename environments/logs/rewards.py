"""Every arm's mean reward in every logged row, predicted by models that never saw that row."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from threadpoolctl import threadpool_limits

from dpbandit.checks import InputError
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Floats, Ints

_FOLDS = 3
_LEAST_PEOPLE = 60
_MOST_CATEGORIES = 255  # that scikit-learn's boosting takes
Model = Callable[[Floats, Ints], Floats]


def cross_fitted(
    contexts: Floats, actions: Ints, rewards: Floats, arms: int, users: Ints | None
) -> Floats:
    """An array (rows, arms).

    The arms' means, a linear model for each arm and boosted trees are stacked: each gets the
    weight that its held-out predictions earn. Otherwise the noise that they fit would be a signal
    for agents to find.
    """
    people = np.arange(len(actions)) if users is None else np.unique(users, return_inverse=True)[1]
    if people.max() + 1 < _LEAST_PEOPLE:
        raise InputError(
            f"a model of the rewards needs {_LEAST_PEOPLE} people or more, not {people.max() + 1}"
        )
    folds = generator(0, "folds").permutation(people.max() + 1)[people] % _FOLDS
    held_out = [folds == fold for fold in range(_FOLDS)]
    mean = rewards.mean()
    with threadpool_limits(1):
        fitted = [
            [fit(contexts[~own], actions[~own], rewards[~own] - mean, arms) for own in held_out]
            for fit in (_arm_means, _linear, _boosted)
        ]

        def predict(models: list[Model], chosen: Ints) -> Floats:
            predictions = np.empty(len(chosen))
            for model, own in zip(models, held_out, strict=True):
                predictions[own] = model(contexts[own], chosen[own])
            return predictions

        weights = nnls(np.transpose([predict(kind, actions) for kind in fitted]), rewards - mean)[0]
        means = np.full((arms, len(actions)), mean)
        for weight, models in zip(weights, fitted, strict=True):
            for arm in range(arms if weight else 0):
                means[arm] += weight * predict(models, np.full(len(actions), arm))
    return np.ascontiguousarray(means.T.clip(rewards.min(), rewards.max()))


def _arm_means(contexts: Floats, actions: Ints, rewards: Floats, arms: int) -> Model:
    means = np.bincount(actions, rewards, arms) / np.bincount(actions, None, arms).clip(1)
    return lambda _, chosen: means[chosen]


def _linear(contexts: Floats, actions: Ints, rewards: Floats, arms: int) -> Model:
    """For each arm: logistic regression if rewards have two values, and else ridge regression."""
    low, high = rewards.min(), rewards.max()
    binary = low < high and np.isin(rewards, (low, high)).all()
    weights, intercepts = np.zeros((arms, contexts.shape[1])), np.zeros(arms)
    if binary:
        intercepts += logit(np.mean(rewards == high))
    for arm in np.flatnonzero(np.bincount(actions) > 2):
        rows, own = contexts[actions == arm], rewards[actions == arm]
        if not binary:
            model = RidgeCV(np.logspace(0, 5, 6)).fit(rows, own)
        elif own.min() < own.max():
            model = LogisticRegression(solver="newton-cg").fit(rows, own == high)
        else:
            continue
        weights[arm], intercepts[arm] = np.ravel(model.coef_), np.ravel(model.intercept_)[0]

    def predict(rows: Floats, chosen: Ints) -> Floats:
        scores: Floats = np.einsum("ij,ij->i", rows, weights[chosen]) + intercepts[chosen]
        return low + (high - low) * expit(scores) if binary else scores

    return predict


def _boosted(contexts: Floats, actions: Ints, rewards: Floats, arms: int) -> Model:
    model = HistGradientBoostingRegressor(
        learning_rate=0.2,
        max_iter=60,
        max_leaf_nodes=15,
        categorical_features=[0] if 2 < arms <= _MOST_CATEGORIES else None,
        early_stopping=True,
        n_iter_no_change=5,
        tol=1e-7 * rewards.var(),
        random_state=0,
    ).fit(np.column_stack([actions, contexts]), rewards)
    return lambda rows, chosen: model.predict(np.column_stack([chosen, rows]))
