"""The mean reward of a fixed policy, estimated from logged rows, with 95% intervals.

Each estimate is a mean of terms, or close to one. Its variance is that of the terms, summed over
each person's rows where people return.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dpbandit.numerics.arrays import Floats, Ints


def policy_value(
    policy: Floats,
    actions: Ints,
    rewards: Floats,
    propensities: Floats,
    predicted: Floats,
    users: Ints | None = None,
) -> pd.DataFrame:
    """A row for each of the estimators "ips", "snips" and "dr".

    They are inverse propensity scoring (Horvitz and Thompson 1952), its self-normalised form, and
    the doubly robust estimate (Dudík, Langford and Li 2011).

    Args:
        policy: Its probability of each arm in each row.
        predicted: A model's mean reward for each arm in each row, fitted on other rows.
    """
    logged = np.arange(len(actions)), actions
    weights = policy[logged] / propensities
    ips = weights * rewards
    normalised = ips.sum() / weights.sum() if weights.any() else math.nan
    terms = {
        "ips": ips,
        "snips": normalised + weights * (rewards - normalised) / (weights.mean() or 1),
        "dr": (policy * predicted).sum(1) + weights * (rewards - predicted[logged]),
    }
    effective = weights.sum() ** 2 / ((weights**2).sum() or 1)  # Kish's
    rows = []
    for values in terms.values():
        value, margin = mean_with_margin(values, users).values()
        rows.append((value, value - margin, value + margin, effective))
    columns = ["value", "ci_low", "ci_high", "effective_sample_size"]
    return pd.DataFrame(rows, pd.Index(list(terms), name="estimator"), columns)


def mean_with_margin(values: Floats, users: Ints | None) -> dict[str, float]:
    mean = float(values.mean())
    deviation = math.sqrt(_sum_of_squares(values - mean, users)) / len(values)
    return {"reward": mean, "margin": float(ndtri(0.975)) * deviation}


def best_fixed_arm(
    actions: Ints,
    rewards: Floats,
    propensities: Floats,
    arms: int,
    users: Ints | None,
    event: float,
) -> dict[str, float]:
    """The highest of the arms' self-normalised estimates.

    Picking the highest flatters it, so its margin holds for all arms at once (Bonferroni).
    """
    totals = np.bincount(actions, 1 / propensities, arms)
    seen = totals > 0
    means = np.full(arms, -np.inf)
    means[seen] = np.bincount(actions, rewards / propensities, arms)[seen] / totals[seen]
    own = actions == means.argmax()
    residuals = (rewards[own] - means.max()) / propensities[own]
    squares = _sum_of_squares(residuals, None if users is None else users[own])
    squares += event**2 * np.mean(propensities[own] ** -2.0)
    margin = ndtri(1 - 0.025 / arms) * math.sqrt(squares) / totals[means.argmax()]
    return {"reward": float(means.max()), "margin": float(margin)}


def _sum_of_squares(residuals: Floats, users: Ints | None) -> float:
    return float(((residuals if users is None else np.bincount(users, residuals)) ** 2).sum())
