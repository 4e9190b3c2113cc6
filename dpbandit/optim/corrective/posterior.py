"""What the releases so far say about each arm's intercept and weights."""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.optim.corrective.tuning import TUNING

CERTAIN = 50.0  # log odds


class Posterior:
    """A Kalman filter for each arm, and for each weight the odds that it is not simply zero.

    Column 0 is the intercept. The others are slots, of which an arm may leave some inactive.
    """

    def __init__(self, intercepts: Floats, doubt: Floats) -> None:
        self.active = np.ones((len(intercepts), 1), np.bool_)
        self.mean = intercepts[:, None].copy()
        self.covariance = doubt[:, None, None] ** 2
        self._evidence = math.log(TUNING.intercept_odds) - np.log(doubt[:, None])
        self._recency = np.zeros_like(self.mean)
        self._tried = 0.0

    @property
    def variance(self) -> Floats:
        return np.diagonal(self.covariance, axis1=1, axis2=2)

    def widen(self, slots: int) -> None:
        def padded(array: np.ndarray) -> np.ndarray:
            wide = np.zeros((len(array), *(n + slots for n in array.shape[1:])), array.dtype)
            wide[tuple(map(slice, array.shape))] = array
            return wide

        parts = (self.active, self.mean, self.covariance, self._evidence, self._recency)
        self.active, self.mean, self.covariance, self._evidence, self._recency = map(padded, parts)

    def add(self, arms: Ints, mean: Floats, doubt: Floats, log_odds: float) -> Ints:
        """Give each of `arms` a new weight with this prior. Returns the columns."""
        if self.active[arms].all(1).any():
            self.widen(1)
        columns: Ints = self.active[arms].argmin(1)
        self.active[arms, columns] = True
        self.mean[arms, columns] = mean
        self.covariance[arms, columns, columns] = doubt**2
        self._evidence[arms, columns] = log_odds - _log_rarity_of_zero(mean, doubt**2)
        # Greedy play shifts features' means, so the intercept may have stood in for this weight.
        self.covariance[arms, 0, 0] += (TUNING.stand_in * mean) ** 2
        self._recency[arms, columns] = 1
        self._tried += len(arms)
        return columns

    def log_odds_of_a_pick(self) -> float:
        """That the next new weight is not zero, judged by the recent ones. Call once an epoch."""
        chances = 1 / (1 + np.exp(-np.clip(self._log_odds(self.mean), -CERTAIN, CERTAIN)))
        real = float((self._recency * chances)[self.active].sum())
        false = max(self._tried - real, 0)
        self._recency *= TUNING.pick_memory
        self._tried *= TUNING.pick_memory
        prior = TUNING.pick_prior
        return math.log((real + prior) / (false + prior / TUNING.pick_odds))

    def observe(self, gradient: Floats, jacobian: Floats, noise: Floats, played: Floats) -> None:
        """Take in gradient = jacobian (true - played) + an error of covariance `noise`."""
        cross = jacobian @ self.covariance
        gain = _solve(cross @ jacobian.mT + noise, cross).mT
        step = _times(gain, gradient - _times(jacobian, self.mean - played))
        self.mean += step
        # That relation is only near the truth, more so after a long step, so doubt grows back.
        kept = self.covariance - gain @ cross
        self.covariance = (kept + kept.mT) * ((1 + TUNING.forgetting) / 2)
        self.covariance += _diagonal(TUNING.step_doubt * step**2)

    def recentre(self, shifts: Floats, stretches: Floats) -> None:
        """Keep the predictions when each slot's feature f becomes (f - shift) / stretch."""
        change = _diagonal(np.insert(stretches, 0, 1, axis=1))
        change[:, 0, 1:] = shifts
        self.mean = _times(change, self.mean)
        self.covariance = change @ self.covariance @ change.mT
        self._evidence[:, 1:] -= np.log(stretches)

    def drop_unlikely(self, most: int) -> None:
        """Fix unlikely weights at zero, one at a time, since each moves those that it overlaps."""
        for _ in range(most):
            log_odds = self._log_odds(self.mean)
            log_odds[:, 0] = CERTAIN
            (arms,) = np.nonzero(log_odds.min(1) < math.log(TUNING.drop_odds))
            if not len(arms):
                return
            columns = log_odds[arms].argmin(1)
            shared = self.covariance[arms, columns]
            pull = shared / self.variance[arms, columns, None]
            self.active[arms, columns] = False
            self.mean[arms] -= pull * self.mean[arms, columns, None]
            self.covariance[arms] -= pull[:, :, None] * shared[:, None]
            self.mean *= self.active
            self.covariance *= self.active[:, :, None] & self.active[:, None]

    def weights(self) -> Floats:
        """The mean, with doubtful weights drawn to zero and intercepts to the arms' common one."""
        variance = self._safe_variance()
        precision = 1 / variance[:, 0]
        excess = self.mean.copy()
        excess[:, 0] -= precision @ excess[:, 0] / precision.sum()
        telling = excess.copy()  # an arm's own pull on the common intercept hides part of its gap
        telling[:, 0] /= np.sqrt(np.maximum(1 - precision / precision.sum(), 0.5))
        log_odds = np.clip(TUNING.odds_sharpness * self._log_odds(telling), -20, 30)
        # Observing "no excess" with this much error shrinks a lone weight by its probability.
        error = _diagonal(variance * np.exp(log_odds))
        pull = _solve(self.covariance + error, excess[:, :, None])[:, :, 0]
        return self.mean - _times(self.covariance, pull)

    def _log_odds(self, values: Floats) -> Floats:
        """By the Savage-Dickey ratio: how much rarer zero has become than under the prior."""
        rarity = _log_rarity_of_zero(values, self._safe_variance())
        return np.where(self.active, self._evidence + rarity, CERTAIN)

    def _safe_variance(self) -> Floats:
        return np.where(self.active, np.maximum(self.variance, 1e-200), 1.0)


def _log_rarity_of_zero(mean: Floats, variance: Floats) -> Floats:
    rarity: Floats = (np.log(variance) + mean**2 / variance) / 2
    return rarity


def _solve(matrices: Floats, sides: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrices, sides), np.float64)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _diagonal(vectors: Floats) -> Floats:
    return vectors[:, :, None] * np.eye(vectors.shape[1])
