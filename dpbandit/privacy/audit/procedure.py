"""The audit itself: add up the ledger, replay where that applies, and else test from outside."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dpbandit import checks
from dpbandit.core.seeding import Seed, generator
from dpbandit.privacy.accounting.ledger import overspending
from dpbandit.privacy.audit.black_box.procedure import FEWEST_RUNS, from_outside
from dpbandit.privacy.audit.replay.procedure import Replay
from dpbandit.privacy.audit.report import AuditReport
from dpbandit.privacy.audit.subject import Subject, named_failures

_MOST_RUNS = 400_000
_NOISE_RISK = 1e-3  # of the whole risk, for each of a replay's tests of noise
_REPLAY_RISK = 0.1  # of the whole risk, which covers a hundred such tests


def audit(
    agent: str | Callable[..., Any],
    *,
    runs: int | None = None,
    confidence: float = 0.95,
    seed: Seed = 0,
    black_box: bool = False,
    **options: Any,
) -> AuditReport:
    """Try to refute an agent's privacy claim.

    An agent built on this package's mechanisms is replayed, and each mechanism is checked against
    its line in the ledger. One with noise of its own is tested from its releases alone.

    Args:
        agent: A registered name, or a class.
        runs: About the most runs of the agent. By default what fits in 30 seconds.
        confidence: The chance that a true claim is not refuted.
        seed: With `runs`, makes the audit repeatable.
        black_box: Test from the releases alone, even where a replay applies.
        options: The agent's options, those of the `Problem`, and `dim`, `arms` and `layout`.
            For an agent with no `privacy` attribute, `epsilon` and `delta` are the claim.
    """
    confidence = checks.number("confidence", confidence, above=0, below=1)
    if runs is not None:
        runs = checks.integer("runs", runs, least=FEWEST_RUNS, most=_MOST_RUNS)
    subject, rng, risk = Subject(agent, options), generator(seed, "audit"), 1 - confidence
    with named_failures(subject.name):
        problem = subject.problem(subject.horizon or 128)
        epsilon, delta = subject.claim(problem)
        fault = overspending(getattr(subject.build(problem, 0), "privacy", None))
    report = AuditReport(agent=subject.name, epsilon=epsilon, delta=delta, confidence=confidence)
    if fault:
        return dataclasses.replace(report, faults=(fault,))
    # Some streams are meant to overflow, and threads only slow such small matrices down.
    with np.errstate(all="ignore"), threadpool_limits(1):
        if not checks.flag("black_box", black_box):
            replay = Replay(subject, runs, _NOISE_RISK * risk, rng)
            if replay.settings:
                report = replay.reported(report)
                if replay.faults or not (replay.route and replay.unseen):
                    return report
        return from_outside(subject, report, runs, (1 - _REPLAY_RISK) * risk, rng)
