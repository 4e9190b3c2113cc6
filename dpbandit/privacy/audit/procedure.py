"""The audit itself: find the releases, choose tests on half of the runs, score them on the rest."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.plugins import explained
from dpbandit.privacy.audit.bounds import (
    Samples,
    bound_from_counts,
    choose_events,
    score,
    separation,
)
from dpbandit.privacy.audit.report import AuditReport
from dpbandit.privacy.audit.streams import Pair, pairs
from dpbandit.privacy.audit.subject import Subject
from dpbandit.privacy.audit.watching import Watcher

_SHORT, _LONG = (2, 16), (128, 512, 2048, 8192, 32768)  # horizons
_ENOUGH_RELEASES = 3  # to be past a warm-up and into the epochs
_HEATS = ((0.5, 16), (0.25, 4), (0.25, 2))  # share of the choosing runs, and pairs kept
_FEWEST_SEEDS = 4  # for each pair in the first heat
_FEWEST_RUNS, _MOST_DEFAULT_RUNS, _MOST_RUNS = 400, 40_000, 400_000
_SECONDS = 30.0  # the longest that the default number of runs should take


def audit(
    agent: str | Callable[..., Any],
    *,
    runs: int | None = None,
    confidence: float = 0.95,
    seed: Seed = 0,
    **options: Any,
) -> AuditReport:
    """Try to refute an agent's privacy claim from its releases alone.

    Args:
        agent: A registered name, or a class.
        runs: Runs of the agent in all. By default what fits in 30 seconds, up to 40,000.
        confidence: The chance that a true claim is not refuted.
        seed: With `runs`, makes the audit repeatable.
        options: The agent's options, those of the `Problem`, and `dim`, `arms` and `layout`.
            For an agent with no `privacy` attribute, `epsilon` and `delta` are the claim.
    """
    confidence = checks.number("confidence", confidence, above=0, below=1)
    if runs is not None:
        runs = checks.integer("runs", runs, least=_FEWEST_RUNS, most=_MOST_RUNS)
    subject, rng = Subject(agent, options), generator(seed, "audit")
    with np.errstate(all="ignore"):  # some streams are meant to overflow
        try:
            watchers = _watchers(subject, rng)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"agent {subject.name!r} fails on an ordinary stream: {explained(error)}"
            ) from error
        claims = [subject.claim(watcher.problem) for watcher in watchers]
        report = AuditReport(
            agent=subject.name,
            epsilon=max(epsilon for epsilon, _ in claims),
            delta=max(delta for _, delta in claims),
            confidence=confidence,
            horizons=tuple(watcher.problem.horizon for watcher in watchers),
            watched=watchers[-1].watched,
        )
        if not watchers[-1].releases:
            return report
        trials = [_Trial(w, pair) for w in watchers for pair in pairs(w.problem, w.releases)]
        trials = [trials[i] for i in rng.permutation(len(trials))]
        runs = runs or _affordable_runs(trials)
        trials = trials[: int(runs / 2 * _HEATS[0][0]) // (2 * _FEWEST_SEEDS)]
        report = dataclasses.replace(report, runs=runs, pairs=len(trials))
        report = _scored(report, _finalists(trials, runs // 2, rng), runs // 2, rng)
    errors = tuple(error for watcher in watchers for error in watcher.errors)
    return dataclasses.replace(report, errors=errors)


@dataclasses.dataclass
class _Trial:
    """A pair of streams, and the runs on it so far."""

    watcher: Watcher
    pair: Pair
    records: tuple[list[Floats], list[Floats]] = dataclasses.field(default_factory=lambda: ([], []))

    def run(self, runs: int, rng: np.random.Generator) -> Samples:
        """Run more, and return every run's statistics.

        Both streams get the same seeds, so that few runs show the user's influence. Each stream's
        runs are still independent of one another, which is all that the bound needs.
        """
        for seed in _seeds(runs // 2, rng):
            for side, records in enumerate(self.records):
                records.append(self.watcher.record(self.pair, side, seed))
        return self.samples()

    def samples(self) -> Samples:
        one, other = (self.watcher.statistics(np.array(records)) for records in self.records)
        return one, other


def _watchers(subject: Subject, rng: np.random.Generator) -> list[Watcher]:
    """Short streams, whose few releases hold the whole budget, and ones that reach several."""

    def watch(horizon: int) -> Watcher:
        seeds = _seeds(min(max(1024 // horizon, 1), 32), rng)
        return Watcher(subject.build, subject.problem(horizon), seeds)

    claim = subject.claim(subject.problem(subject.horizon or _LONG[0]))  # before any work
    if subject.horizon:
        return [watch(subject.horizon)]
    short, long = [], []
    for horizon in _SHORT:
        with contextlib.suppress(Exception):  # an agent need not be made for so few rounds
            if subject.claim(subject.problem(horizon)) == claim:  # delta = 1/T would be vast
                short.append(watch(horizon))
    for horizon in _LONG:
        long.append(watch(horizon))
        if len(long[-1].releases) >= _ENOUGH_RELEASES:
            break
    responsive = [watcher for watcher in short if watcher.releases]
    fullest = max(long, key=lambda watcher: len(watcher.releases))
    return [*responsive, fullest] if fullest.releases else responsive or long[-1:]


def _affordable_runs(trials: list[_Trial]) -> int:
    """Timed on the longest streams, which the heats may favour."""
    slowest = max(trials, key=lambda trial: trial.pair.problem.horizon * len(trial.pair.times))
    durations = []
    for seed in range(9):
        start = time.perf_counter()
        slowest.watcher.record(slowest.pair, 1, seed)
        durations.append(time.perf_counter() - start)
    affordable = int(_SECONDS / float(np.median(durations))) // _FEWEST_RUNS * _FEWEST_RUNS
    return min(max(affordable, _FEWEST_RUNS), _MOST_DEFAULT_RUNS)


def _finalists(trials: list[_Trial], runs: int, rng: np.random.Generator) -> list[_Trial]:
    """Spend the choosing runs in heats, each on fewer and more telling pairs."""
    for share, kept in _HEATS:
        each = int(runs * share) // len(trials)
        gaps = np.array([separation(trial.run(each, rng)) for trial in trials])
        trials = [trials[i] for i in np.argsort(-gaps, kind="stable")[:kept]]
    return trials


def _scored(
    report: AuditReport, finalists: list[_Trial], runs: int, rng: np.random.Generator
) -> AuditReport:
    """Fix every test, then score each on fresh runs with an equal share of the risk."""
    each = runs // len(finalists)
    events = [
        choose_events(t.samples(), report.delta, each // 2, t.watcher.release_columns(t.pair))
        for t in finalists
    ]
    tests = sum(map(len, events))
    risk, results = (1 - report.confidence) / tests, []
    for trial, chosen in zip(finalists, events, strict=True):
        fresh = _Trial(trial.watcher, trial.pair).run(each, rng)
        for event in chosen:
            bound, often, rarely = score(event, fresh, report.delta, risk)
            what = event.describe(trial.watcher.statistic_names(trial.pair))
            counts = f"{often:,} against {rarely:,} of {len(fresh[0]):,} runs"
            results.append((bound, often - rarely, f"{trial.pair.description}; {what} in {counts}"))
    bound, _, evidence = max(results)
    ceiling = bound_from_counts(each // 2, 0, each // 2, report.delta, risk)
    return dataclasses.replace(
        report, lower_bound=bound, ceiling=ceiling, tests=tests, evidence=evidence
    )


def _seeds(count: int, rng: np.random.Generator) -> list[int]:
    """Within 32 bits, which every generator that a plug-in might use accepts."""
    return [int(seed) for seed in rng.integers(2**32, size=count)]
