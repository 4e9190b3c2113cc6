"""The audit from outside: find the releases, then test pairs of streams, and many canaries."""

import contextlib
import dataclasses
import timeit
from collections.abc import Callable

import numpy as np

from dpbandit.privacy.accounting.budget import gaussian_epsilon
from dpbandit.privacy.audit.black_box import canaries, neighbours, power
from dpbandit.privacy.audit.black_box.watching import Watcher, seeds
from dpbandit.privacy.audit.report import AuditReport
from dpbandit.privacy.audit.streams import pairs
from dpbandit.privacy.audit.subject import Subject, named_failures

FEWEST_RUNS = 400
_SHORT, _LONG = (1, 2, 16), (128, 512, 2048, 8192, 32768)  # horizons
_ENOUGH_RELEASES = 3  # to be past a warm-up and into the epochs
_MOST_WATCHED = 200  # arms times dim
_WIDEST = 256  # features, to give each of an epoch's canaries a direction of its own
_PAIR_SECONDS, _CANARY_SECONDS = 12.0, 16.0  # by default
_MOST_PAIR_RUNS, _MOST_CANARIES = 60_000, 600_000  # by default; the first is for each step
_CANARY_RUNS = 1 / 4  # of a given number of runs


def from_outside(
    subject: Subject, report: AuditReport, runs: int | None, risk: float, rng: np.random.Generator
) -> AuditReport:
    """Add the black-box tests to a report. Pairs of streams and canaries share the risk."""
    subject.require_size(_MOST_WATCHED, "the limit of an audit from outside")
    with named_failures(subject.name):
        watchers = _watchers(subject, rng)
    claims = [subject.claim(watcher.problem) for watcher in watchers]
    report = dataclasses.replace(
        report,
        epsilon=max(epsilon for epsilon, _ in claims),
        delta=max(delta for _, delta in claims),
        horizons=tuple(watcher.problem.horizon for watcher in watchers),
        watched=watchers[-1].watched,
    )
    if not watchers[-1].releases:
        return report
    guessable = all(map(canaries.Canaries.fit_for, watchers))
    canary_runs = int(runs * _CANARY_RUNS) if runs and guessable else 0
    risk /= 1 + guessable
    report = _pairs(report, watchers, runs and runs - canary_runs, risk, rng)
    if guessable and not report.refuted:
        report = _canaries(
            report, [*watchers[:-1], _widened(subject, watchers[-1], rng)], canary_runs, risk, rng
        )
    return dataclasses.replace(
        report,
        detectable=gaussian_epsilon(report.needed_shift, max(report.delta, 1e-100)),
        errors=tuple(error for watcher in watchers for error in watcher.errors),
    )


def _watchers(subject: Subject, rng: np.random.Generator) -> list[Watcher]:
    """Short streams, whose few releases hold the whole budget, and one that reaches several."""

    def watch(horizon: int) -> Watcher:
        count = min(max(1024 // horizon, 1), 256)
        return Watcher(subject.build, subject.problem(horizon), seeds(count, rng))

    if subject.horizon:
        return [watch(subject.horizon)]
    claim, short, long = subject.claim(subject.problem(_LONG[0])), [], []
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


def _widened(subject: Subject, watcher: Watcher, rng: np.random.Generator) -> Watcher:
    """With more features, if its epochs have room for more canaries than it has directions."""
    problem = watcher.problem
    room = watcher.releases[-1] // len(watcher.releases) // problem.models
    if subject.dim or room <= problem.dim:
        return watcher
    with contextlib.suppress(Exception):  # an agent need not be made for so many
        wide = subject.problem(problem.horizon, {"dim": min(1 << (room - 1).bit_length(), _WIDEST)})
        wider = Watcher(subject.build, wide, seeds(1, rng))
        if canaries.Canaries.fit_for(wider) and subject.claim(wide) == subject.claim(problem):
            return wider
    return watcher


def _pairs(
    report: AuditReport,
    watchers: list[Watcher],
    runs: int | None,
    risk: float,
    rng: np.random.Generator,
) -> AuditReport:
    """One finalist from the shortest stream, whose runs are cheap, and one from the others."""
    groups = [group for group in (watchers[:1], watchers[1:]) if group]
    steps = 2 * len(groups)

    def allowance(trial: neighbours.Trial) -> int:
        if runs:
            return runs // steps
        return min(_affordable(trial.run_once, _PAIR_SECONDS / steps), _MOST_PAIR_RUNS)

    for group in groups:
        trials = [neighbours.Trial(w, pair) for w in group for pair in pairs(w.problem, w.releases)]
        choosing = allowance(max(trials, key=lambda t: t.pair.problem.horizon * len(t.pair.times)))
        best, tried = neighbours.finalist(trials, choosing, rng)
        report = dataclasses.replace(
            report, runs=report.runs + choosing, pairs=report.pairs + tried
        )
        report = neighbours.scored(report, best, allowance(best), risk / len(groups), rng)
        if report.refuted:
            break
    return report


def _canaries(
    report: AuditReport, watchers: list[Watcher], runs: int, risk: float, rng: np.random.Generator
) -> AuditReport:
    plans = [canaries.Canaries(watcher) for watcher in watchers]
    allowances = {
        plan: min(
            runs or _affordable(plan.run_once, _CANARY_SECONDS), _MOST_CANARIES // plan.each_run + 1
        )
        for plan in plans
    }
    guesses, shift, used = canaries.guess(allowances, report.delta, risk, rng)
    right, made, count = guesses
    bound = canaries.bound_from_guesses(guesses, report.delta, risk)
    evidence = (
        f"{right:,} of {made:,} guesses at the signs of {count:,} canaries' rewards are right"
    )
    needed = power.shift_for_canaries(count, report.epsilon, report.delta, risk)
    return dataclasses.replace(
        report.with_test(bound, evidence, shift, needed),
        ceiling=max(
            report.ceiling,
            canaries.bound_from_guesses(guesses._replace(right=made), report.delta, risk),
        ),
        runs=report.runs + used,
        canaries=count,
        tests=report.tests + 1,
    )


def _affordable(run: Callable[[], object], seconds: float) -> int:
    each = float(np.median(timeit.repeat(run, number=1, repeat=9)))
    return max(int(seconds / each), FEWEST_RUNS // 8)
