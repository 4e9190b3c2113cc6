"""From two samples of outputs to a lower confidence bound on epsilon.

Under (epsilon, delta)-DP, any event has P(event | one input) <= e^epsilon P(event | its neighbour)
+ delta. An event is chosen on some runs, and its two chances are bounded on other runs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.privacy.audit.black_box.curve import Curve

_HUGE = 1e100  # stands in for anything larger, so that squares stay finite
_RIDGES = (1e-6, 0.1)  # the first finds noise that cancels, and the second is steadier
_LUCK, _MARGIN = 1.5, 2.4  # standard errors: of the choosing runs, and of the scoring runs
Samples = tuple[Floats, Floats]  # (runs, statistics), for an input and for its neighbour


class Event(NamedTuple):
    """That a weighted sum of the statistics, or its distance from a centre, passes a threshold."""

    weights: Floats
    centre: float | None
    sign: int  # 1 for above the threshold, -1 for below
    threshold: float
    likelier: int  # the sample, 0 or 1, in which it should be more common
    promise: float  # the bound that the choosing runs suggest

    def count(self, sample: Floats) -> int:
        values = sample @ self.weights
        if self.centre is not None:
            values = np.abs(values - self.centre)
        return int(np.sum(self.sign * values > self.sign * self.threshold))

    def describe(self, names: Sequence[str]) -> str:
        used = np.flatnonzero(self.weights)
        plain = len(used) == 1 and self.weights[used[0]] == 1
        subject = names[used[0]] if plain else "a weighted sum of the releases"
        if self.centre is not None:
            side = "more" if self.sign > 0 else "less"
            return f"{subject} is {side} than {self.threshold:.3g} from {self.centre:.3g}"
        return f"{subject} is {'above' if self.sign > 0 else 'below'} {self.threshold:.3g}"


def audit_samples(
    first: ArrayLike, second: ArrayLike, delta: float, confidence: float = 0.95
) -> float:
    """A lower confidence bound on a mechanism's epsilon at `delta`.

    `first` and `second` are its outputs on two neighbouring inputs: a number or a vector for each
    of the same number of independent runs.
    """
    delta = checks.number("delta", delta, least=0, below=1)
    risk = 1 - checks.number("confidence", confidence, above=0, below=1)
    one, other = tamed(checks.floats("first", first)), tamed(checks.floats("second", second))
    if one.shape != other.shape or one.ndim == 0 or len(one) < 8:
        raise InputError(
            f"the samples have shapes {one.shape} and {other.shape}; "
            "they need the same shape, with 8 runs or more"
        )
    one, other, half = one.reshape(len(one), -1), other.reshape(len(one), -1), len(one) // 2
    events = choose_events((one[:half], other[:half]), delta, half)
    held_out = one[half:], other[half:]
    return max(score(event, held_out, delta, risk / len(events))[0] for event in events)


def tamed(values: Floats) -> Floats:
    """Finite stand-ins for overflow and NaN, which are outputs like any other."""
    return np.clip(np.nan_to_num(values, nan=_HUGE), -_HUGE, _HUGE)


def score(event: Event, samples: Samples, delta: float, risk: float) -> tuple[float, int, int]:
    """A bound that fails with chance `risk` at most, and the two counts behind it."""
    often, rarely = event.count(samples[event.likelier]), event.count(samples[1 - event.likelier])
    return bound_from_counts(often, rarely, len(samples[0]), delta, risk), often, rarely


def bound_from_counts(often: int, rarely: int, runs: int, delta: float, risk: float) -> float:
    low, high = limits(often, rarely, runs, risk)
    return math.log(max(float((low - delta) / high), 1.0))


def limits(often: Ints | int, rarely: Ints | int, runs: int, risk: float) -> tuple[Floats, Floats]:
    """Clopper-Pearson limits, below the first chance and above the second, that share the risk."""
    from scipy.special import betaincinv

    low = np.where(often > 0, betaincinv(often, runs - often + 1, risk / 2), 0.0)
    return low, np.where(rarely < runs, betaincinv(rarely + 1, runs - rarely, 1 - risk / 2), 1.0)


def separation(samples: Samples) -> float:
    """The largest gap between the samples' means, in units of their joint spread."""
    gaps = np.abs(samples[0].mean(axis=0) - samples[1].mean(axis=0))
    spreads = np.vstack(samples).std(axis=0)
    return float(np.max(gaps / np.maximum(spreads, 1e-300)))


def choose_events(
    samples: Samples, claim: float | Curve, scoring_runs: int, linear: slice = slice(None)
) -> list[Event]:
    """The best event on one statistic, and the best on a weighted sum of the `linear` ones.

    They are to bound epsilon at a delta, or else to refute a curve.
    """
    width, half = samples[0].shape[1], len(samples[0]) // 2
    events = [_best_event(samples, None, claim, scoring_runs)]
    if width > 1:
        weights = np.zeros((width, len(_RIDGES)))
        weights[linear] = _discriminants(samples[0][:half, linear], samples[1][:half, linear])
        events.append(
            _best_event((samples[0][half:], samples[1][half:]), weights, claim, scoring_runs)
        )
    return events


def _discriminants(one: Floats, other: Floats) -> Floats:
    """Fisher's direction between two samples, a column for each ridge."""
    units = np.vstack([one, other]).std(axis=0)
    units[units < 1 / _HUGE] = np.inf
    residuals = np.vstack([one - one.mean(axis=0), other - other.mean(axis=0)]) / units
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    gap = axes.T @ ((one.mean(axis=0) - other.mean(axis=0)) / units)
    directions: Floats = axes @ (gap[:, None] / np.add.outer(variances, _RIDGES)) / units[:, None]
    return directions


def _best_event(
    samples: Samples, weights: Floats | None, claim: float | Curve, scoring_runs: int
) -> Event:
    """Search each column of `weights`, or else each statistic, for the best threshold."""
    one, other = samples if weights is None else (samples[0] @ weights, samples[1] @ weights)
    centres, width = np.median(one, axis=0), one.shape[1]
    ordered = [np.sort(np.hstack([part, np.abs(part - centres)]).T) for part in (one, other)]
    runs = len(one)
    ranks = np.unique(np.geomspace(1, runs, 30).astype(int))
    best = None
    for sign in (1, -1):
        rising = ordered if sign > 0 else [-part[:, ::-1] for part in ordered]
        for likelier in (0, 1):
            thresholds = rising[1 - likelier][:, runs - ranks]
            often = runs - _ranks(rising[likelier], thresholds)
            rarely = runs - _ranks(rising[1 - likelier], thresholds)
            low = wilson(wilson(often / runs, runs, -_LUCK), scoring_runs, -_MARGIN)
            high = wilson(wilson(rarely / runs, runs, _LUCK), scoring_runs, _MARGIN)
            promises = _promises(low, high, claim)
            row, rank = np.unravel_index(np.argmax(promises), promises.shape)
            if best is None or promises[row, rank] > best.promise:
                column = row % width
                best = Event(
                    np.eye(1, width, column)[0] if weights is None else weights[:, column],
                    None if row < width else centres[column],
                    sign,
                    sign * thresholds[row, rank],
                    likelier,
                    promises[row, rank],
                )
    assert best is not None
    return best


def _promises(low: Floats, high: Floats, claim: float | Curve) -> Floats:
    """A bound on epsilon, or how far past a curve the chances lie, in standard deviations."""
    from scipy.special import ndtri

    if isinstance(claim, Curve):
        chances = np.clip([low, claim.allowed(high)], 1e-15, 1 - 1e-15)
        return np.asarray(ndtri(chances[0]) - ndtri(chances[1]))
    return np.log(np.maximum(low - claim, 1e-300) / high)


def _ranks(rows: Floats, thresholds: Floats) -> Floats:
    """How many entries of each sorted row are at or below each of that row's thresholds."""
    pairs = zip(rows, thresholds, strict=True)
    return np.array([row.searchsorted(edges, "right") for row, edges in pairs], float)


def wilson(shares: Floats, runs: int | Ints, z: float) -> Floats:
    """A quick confidence limit on a chance: the upper one for positive z."""
    counts = shares * runs
    reach = z * np.sqrt(counts * (1 - counts / runs) + z * z / 4)
    limits: Floats = (counts + z * z / 2 + reach) / (runs + z * z)
    return limits
