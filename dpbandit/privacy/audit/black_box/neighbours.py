"""Pairs of neighbouring streams: choose events on some runs, and score them on fresh ones."""

import dataclasses

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.audit.black_box import bounds, power
from dpbandit.privacy.audit.black_box.curve import Curve
from dpbandit.privacy.audit.black_box.watching import Watcher, seeds
from dpbandit.privacy.audit.report import AuditReport
from dpbandit.privacy.audit.streams import Pair

_STAGES = ((0.5, 8), (0.25, 2), (0.25, 1))  # share of the choosing runs, and pairs kept
_FEWEST_SEEDS = 4  # for each pair in the first stage


@dataclasses.dataclass
class Trial:
    """A pair of streams, and the runs on it so far."""

    watcher: Watcher
    pair: Pair
    records: tuple[list[Floats], list[Floats]] = dataclasses.field(default_factory=lambda: ([], []))

    def run(self, runs: int, rng: np.random.Generator) -> bounds.Samples:
        """Run more, and return every run's statistics.

        Both streams get the same seeds, so that few runs show the user's influence. Each stream's
        runs are still independent of one another, which is all that the bound needs.
        """
        for seed in seeds(runs // 2, rng):
            for side, records in enumerate(self.records):
                records.append(self.watcher.record(self.pair, side, seed))
        one, other = (self.watcher.statistics(np.array(records)) for records in self.records)
        return one, other

    def run_once(self) -> None:
        self.watcher.record(self.pair, 1, 0)


def finalist(trials: list[Trial], runs: int, rng: np.random.Generator) -> tuple[Trial, int]:
    """The most telling pair, by successive elimination, and how many pairs were tried."""
    tried = min(len(trials), int(runs * _STAGES[0][0]) // (2 * _FEWEST_SEEDS))
    trials = [trials[i] for i in rng.permutation(len(trials))[:tried]]
    for share, kept in _STAGES:
        each = int(runs * share) // len(trials)
        gaps = np.array([bounds.separation(trial.run(each, rng)) for trial in trials])
        trials = [trials[i] for i in np.argsort(-gaps, kind="stable")[:kept]]
    return trials[0], tried


def scored(
    report: AuditReport, trial: Trial, runs: int, risk: float, rng: np.random.Generator
) -> AuditReport:
    """Fix the events, then score each on `runs` fresh runs with an equal share of the risk."""
    from scipy.special import ndtri

    watcher, pair, each, delta = trial.watcher, trial.pair, runs // 2, report.delta
    curve = Curve.of(getattr(watcher.build(pair.problem, 0), "privacy", None), pair.position)
    claims: list[float | Curve] = [delta] if curve is None else [delta, curve]
    samples, linear = trial.run(0, rng), watcher.release_columns(pair)
    tests = [(c, event) for c in claims for event in bounds.choose_events(samples, c, each, linear)]
    fresh, risk = Trial(watcher, pair).run(runs, rng), risk / len(tests)
    results, faults = [], list(report.faults)
    for claim, event in tests:
        bound, often, rarely = bounds.score(event, fresh, delta, risk)
        what = event.describe(watcher.statistic_names(pair))
        seen = f"{pair.description}; {what} in {often:,} against {rarely:,} of {each:,} runs"
        shift = ndtri((often + 0.5) / (each + 1)) - ndtri((rarely + 0.5) / (each + 1))
        results.append((bound, often - rarely, seen, float(shift)))
        low, high = bounds.limits(often, rarely, each, risk)
        if isinstance(claim, Curve) and low > claim.allowed(high):
            faults.append(f"the releases reveal more than the ledger's charges allow: {seen}")
    bound, _, evidence, shift = max(results)
    point = Curve(np.array([min(report.epsilon, 50)]), np.array([delta]))
    needed = power.shift_for_pairs(each, (curve or point).allowed, risk)
    return dataclasses.replace(
        report.with_test(bound, evidence, shift, needed),
        faults=tuple(faults[:1]),
        ceiling=max(report.ceiling, bounds.bound_from_counts(each, 0, each, delta, risk)),
        runs=report.runs + runs,
        tests=report.tests + len(tests),
        curve=report.curve or curve is not None,
    )
