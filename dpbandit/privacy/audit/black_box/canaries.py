"""Many canaries in one run (Steinke, Nasr and Jagielski 2023).

Each canary is a user whose reward's sign is a fair coin. Canaries differ in their release, their
arm or their direction, so the estimate shows each apart from the others. The audit guesses the
coins that it is surest of, and too many right guesses refute the claim.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.accounting.budget import last_safe
from dpbandit.privacy.audit.black_box.bounds import tamed, wilson
from dpbandit.privacy.audit.black_box.watching import Watcher, play, seeds, serve
from dpbandit.privacy.audit.streams import FAR, User, context_along, silent_stream

_MOST_RELEASES = 16
_SCREENING, _FITTING = 0.16, 0.12  # of the runs: to choose a plan, and then to fit its guesser


class Guesses(NamedTuple):
    right: int
    made: int
    canaries: int


class Canaries:
    """A plan of canaries for an agent whose estimate has a row for each model."""

    def __init__(self, watcher: Watcher) -> None:
        from scipy.linalg import hadamard

        self._watcher, problem = watcher, watcher.problem
        count = min(problem.dim & -problem.dim, 256)  # the largest power of 2 that divides it
        self._directions = np.tile(hadamard(count), problem.dim // count).astype(float)
        self._contexts = [context_along(problem, direction) for direction in self._directions]
        self._silent, self._cells = silent_stream(problem), problem.models * count
        self._spans = list(itertools.pairwise([0, *watcher.releases[:_MOST_RELEASES]]))
        # Each span's last rounds, as many as there are cells. Round t is in cell t % cells.
        self._rounds = [np.arange(max(a, b - self._cells), b) for a, b in self._spans]
        self.each_run = sum(map(len, self._rounds))

    @classmethod
    def fit_for(cls, watcher: Watcher) -> bool:
        problem = watcher.problem
        size = math.prod(watcher.shapes.get("estimate", (0,)))
        return bool(watcher.releases) and size == problem.models * problem.dim

    def run_once(self) -> None:
        self.observe(1, 1.0, np.random.default_rng(0))

    def trained(
        self, runs: int, size: float, rng: np.random.Generator
    ) -> tuple[list[Floats], Floats]:
        """A guesser, and its margins on as many runs as it was fitted on.

        It reads all releases, or else only the two around a canary, which takes fewer runs to fit.
        """
        fitting, checking = (self.observe(max(runs // 2, 2), size, rng) for _ in range(2))
        fits = [self._fit(*fitting, local) for local in (True, False)]
        tried = [(weights, self.margins(weights, *checking)) for weights in fits]
        return max(tried, key=lambda pair: _shift(pair[1]))

    def observe(self, runs: int, size: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The coins, by run and round, and the estimate by run, cell and release."""
        problem, count = self._watcher.problem, len(self._contexts)
        coins = rng.choice([-1.0, 1.0], (runs, self._spans[-1][1]))
        seen = np.zeros((runs, len(self._spans), problem.models, problem.dim))
        for seed, rewards, estimates in zip(
            seeds(runs, rng), size * problem.reward_bound * coins, seen, strict=True
        ):
            agent = self._watcher.build(problem, seed)
            try:
                for (start, _), rounds, row in zip(
                    self._spans, self._rounds, estimates, strict=True
                ):
                    play(agent, self._silent, start, int(rounds[0]))
                    for t in rounds.tolist():
                        arm, direction = divmod(t % self._cells, count)
                        serve(agent, User(self._contexts[direction], rewards.item(t), arm))
                    row[:] = 0 if agent.estimate is None else agent.estimate
            except Exception:  # the pairs of streams look into failures
                continue
        along = tamed(tamed(seen) @ self._directions.T).reshape(runs, -1, self._cells)
        return coins, along.transpose(0, 2, 1)

    def _fit(self, coins: Floats, seen: Floats, local: bool) -> list[Floats]:
        """For each span, least squares from a cell's releases to the coin of its canary."""
        fits, spans = [], np.arange(len(self._spans))
        for span, rounds in enumerate(self._rounds):
            read = (spans == span) | (spans == span - 1) | (not local)
            features = _with_constant(seen[:, rounds % self._cells] * read).reshape(
                -1, len(spans) + 1
            )
            units = np.where(features.any(0), np.abs(features).max(0), np.inf)
            fits.append(np.linalg.lstsq(features / units, coins[:, rounds].ravel())[0] / units)
        return fits

    def margins(self, weights: list[Floats], coins: Floats, seen: Floats) -> Floats:
        """Each score times its coin, the surest first. Neither score nor order reads the coins."""
        pairs = zip(self._rounds, weights, strict=True)
        scores = np.hstack([_with_constant(seen[:, r % self._cells]) @ w for r, w in pairs]).ravel()
        margins: Floats = scores * coins[:, np.concatenate(self._rounds)].ravel()
        return margins[np.argsort(-np.abs(scores), kind="stable")]


def guess(
    allowances: dict[Canaries, int], delta: float, risk: float, rng: np.random.Generator
) -> tuple[Guesses, float, int]:
    """Choose a plan and a size of reward, fix the guesser and its number of guesses, and score it.

    Args:
        allowances: The runs that each plan could have if it had them all.

    Returns:
        The guesses, how far a coin moves its score in standard deviations, and the runs used.
    """
    options = list(itertools.product(allowances, (1.0, FAR)))
    used, left = 0, 1 - _SCREENING - _FITTING

    def prepared(
        plan: Canaries, size: float, share: float
    ) -> tuple[float, float, int, list[Floats]]:
        nonlocal used
        runs = int(allowances[plan] * share)
        weights, margins = plan.trained(runs, size, rng)
        used += runs
        expected = _expected_guesses(margins, int(allowances[plan] * left) * plan.each_run)
        bound, made = max((bound_from_guesses(g, delta, risk), g.made) for g in expected)
        return bound, _shift(margins), made, weights

    promises = [prepared(plan, size, _SCREENING / len(options))[:2] for plan, size in options]
    plan, size = options[promises.index(max(promises))]
    _, _, made, weights = prepared(plan, size, _FITTING)
    runs = int(allowances[plan] * left)
    margins = plan.margins(weights, *plan.observe(runs, size, rng))
    return (
        Guesses(int(np.sum(margins[:made] > 0)), made, len(margins)),
        _shift(margins),
        used + runs,
    )


def _shift(margins: Floats) -> float:
    return float(2 * margins.mean() / max(margins.std(), 1e-300))


def _expected_guesses(margins: Floats, canaries: int) -> Iterator[Guesses]:
    """What each number of guesses should give on that many canaries.

    The surest few are too few to trust. So they count as no better than normal scores would be.
    """
    from scipy.special import expit

    counts = np.unique(np.geomspace(1, len(margins), 32).astype(int))
    odds = _shift(margins) * np.abs(margins) / max(margins.std(), 1e-300)
    modelled = np.cumsum(expit(odds))[counts - 1] / counts
    seen = wilson(np.cumsum(margins > 0)[counts - 1] / counts, counts, 1.0)
    for count, rate in zip(
        counts * canaries / len(margins), np.minimum(modelled, seen), strict=True
    ):
        yield Guesses(int(count * rate), int(count), canaries)


def chance_of(guesses: Guesses, epsilon: float, delta: float) -> float:
    """A bound on the chance of so many right guesses under (epsilon, delta)-DP."""
    from scipy.special import bdtrc, expit

    right, made, canaries = guesses
    shortfalls = np.unique(np.r_[np.geomspace(1, max(right, 1), 200).astype(int), right])
    at_least = bdtrc(right - 1 - np.r_[0, shortfalls], made, expit(epsilon))
    # The theorem takes the largest P(right - i <= count < right) / i. Between two tried values of
    # i, the chance is at most that at the larger one, and i is more than the smaller.
    slope = np.max((at_least[1:] - at_least[0]) / (np.r_[0, shortfalls[:-1]] + 1))
    return float(at_least[0] + 2 * canaries * delta * slope) if right else 1.0


def bound_from_guesses(guesses: Guesses, delta: float, risk: float) -> float:
    """The largest epsilon that the guesses refute, with chance `risk` of being wrong."""

    def refuted(epsilon: float) -> bool:
        return chance_of(guesses, epsilon, delta) <= risk

    return last_safe(refuted, 0.0, 30.0, 1e-3) if refuted(0.0) else 0.0


def _with_constant(features: Floats) -> Floats:
    return np.concatenate([features, np.ones((*features.shape[:-1], 1))], axis=-1)
