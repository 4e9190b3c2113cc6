"""The accountant: what an (epsilon, delta) budget buys, in Gaussian DP and in zCDP."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError

# Renyi orders less one. Every order gives a valid bound, so a grid errs on the safe side.
_EXCESS_ORDERS = np.geomspace(1e-8, 1e12, 20_000)
_INSIDE = 1 - 1e-9  # of epsilon is used, so that rounding never takes the charges past the claim


@dataclass(frozen=True)
class Budget:
    """An (epsilon, delta) guarantee under replace-one neighbours. Infinite epsilon: no noise.

    It covers `rounds_per_user` rounds together. `mu`, `rho` and `pure` are what one round may cost.
    Proof: docs/privacy/proofs/users.md.
    """

    epsilon: float
    delta: float
    rounds_per_user: int = 1

    def __post_init__(self) -> None:
        epsilon = checks.number("epsilon", self.epsilon, above=0, least=1e-6, infinite=True)
        delta = checks.number("delta", self.delta, above=0, below=1, least=1e-100)
        rounds = checks.integer("rounds_per_user", self.rounds_per_user, least=1, most=1_000_000)
        vars(self).update(epsilon=epsilon, delta=delta, rounds_per_user=rounds)

    @classmethod
    def over(
        cls,
        horizon: int,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
    ) -> "Budget":
        """The budget that an agent's options state. `delta` may be "1/T"."""
        if delta is None:
            return cls(epsilon, min(1e-5, 0.1 / horizon), rounds_per_user)
        if not isinstance(delta, str):
            return cls(epsilon, delta, rounds_per_user)
        if delta != "1/T":
            raise InputError(f"delta = {delta!r} must be a number or '1/T'")
        return cls(epsilon, 1 / horizon, rounds_per_user)

    @property
    def mu(self) -> float:
        """The mu of Gaussian DP within this budget. Use it when all noise is Gaussian."""
        return gaussian_mu(self.epsilon, self.delta) / self.rounds_per_user

    @property
    def rho(self) -> float:
        """The rho of zCDP within this budget. Use it for mixed mechanisms."""
        return zcdp_rho(self.epsilon, self.delta) / self.rounds_per_user**2

    @property
    def pure(self) -> float:
        """The epsilon of pure DP within this budget. Use it for a local randomiser."""
        return self.epsilon / self.rounds_per_user


def gaussian_delta(mu: float, epsilon: float) -> float:
    """The exact delta of mu-GDP at epsilon (Balle and Wang 2018)."""
    from scipy.special import log_ndtr

    log_first = float(log_ndtr(mu / 2 - epsilon / mu))
    log_second = epsilon + float(log_ndtr(-mu / 2 - epsilon / mu))
    return -math.exp(log_first) * math.expm1(min(log_second - log_first, 0.0))


@functools.lru_cache
def gaussian_mu(epsilon: float, delta: float) -> float:
    """The largest mu for which mu-GDP implies (epsilon, delta)-DP."""
    if epsilon == math.inf:
        return math.inf
    epsilon = min(epsilon, 1e9) * _INSIDE  # beyond 1e9 the two logarithms cancel; less is safe
    return last_safe(lambda mu: gaussian_delta(mu, epsilon) <= delta, inside=0.0, outside=1e6)


def gaussian_epsilon(mu: float, delta: float) -> float:
    """The smallest epsilon for which mu-GDP implies (epsilon, delta)-DP."""
    if mu in (0, math.inf):
        return mu
    enough = mu * mu + 50 * mu
    return last_safe(lambda epsilon: gaussian_delta(mu, epsilon) <= delta, enough, 1e-15)


@functools.lru_cache
def zcdp_rho(epsilon: float, delta: float) -> float:
    """The largest rho for which rho-zCDP implies (epsilon, delta)-DP."""
    return float(np.max((epsilon * _INSIDE - _conversion_cost(delta)) / (1 + _EXCESS_ORDERS)))


def zcdp_epsilon(rho: float, delta: float) -> float:
    """The smallest epsilon for which rho-zCDP implies (epsilon, delta)-DP."""
    return max(0.0, float(np.min((1 + _EXCESS_ORDERS) * rho + _conversion_cost(delta))))


def _conversion_cost(delta: float) -> np.ndarray:
    """What epsilon exceeds the Renyi divergence by, at each order (Canonne et al. 2020)."""
    excess = _EXCESS_ORDERS
    cost: np.ndarray = -np.log1p(1 / excess) - (np.log1p(excess) + math.log(delta)) / excess
    return cost


def last_safe(
    holds: Callable[[float], bool], inside: float, outside: float, tolerance: float = 1e-15
) -> float:
    """Bisect to where a condition stops holding. The result is `inside`, or seen to hold."""
    for _ in range(200):
        if abs(outside - inside) <= tolerance * inside:
            break
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
