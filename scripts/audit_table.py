"""Measure what the audit passes, what it refutes, and how often it errs. For its page in docs.

Usage: python scripts/audit_table.py [agents | mechanisms | plug-ins | power | false-alarms ...]
"""

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dpbandit
from dpbandit.checks import option_names
from dpbandit.privacy.audit import AuditReport
from dpbandit.registry import agent_class, registered_agents

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import planted, sabotage

Rows = Iterator[list[object]]
PRIVATE = [name for name in registered_agents() if "epsilon" in option_names(agent_class(name))]
SMALL = {"dim": 4, "arms": 2, "layout": "per-arm", "link": "identity", "horizon": 16}


def timed(agent: Any, **options: Any) -> tuple[AuditReport, str]:
    start = time.process_time()
    report = dpbandit.audit(agent, **options)
    return report, f"{time.process_time() - start:.0f}"


def refutations(agent: Any, audits: int, **options: Any) -> str:
    count = sum(dpbandit.audit(agent, seed=seed, **options).refuted for seed in range(audits))
    return f"{count} of {audits}"


def agents() -> Rows:
    yield ["agent", "verdict", "mechanisms", "least move", "noise seen to within", "runs", "CPU s"]
    for name in PRIVATE:
        dpbandit.audit(name, runs=400, **SMALL)  # compiles it
        report, seconds = timed(name)
        _, moves, resolutions = zip(*report.mechanisms, strict=True)
        shares = f"{min(moves):.0%}", f"{math.ceil(100 * max(resolutions))}%"
        yield [f"`{name}`", report.verdict, len(moves), *shares, report.runs, seconds]


def mechanisms() -> Rows:
    yield ["agent", "leak", "refuted", "longest, CPU s"]
    for name in ("dp-cfw", "dp-fw"):
        names = [check.name for check in dpbandit.audit(name).mechanisms]
        leaks = {way: [(name, sabotage.less_noise(n, way)) for n in names] for way in sabotage.WAYS}
        leaks["an unpaid count"] = [(sabotage.with_unpaid_count(name), contextlib.nullcontext())]
        leaks["an epoch that ends on data"] = [
            (sabotage.with_private_end(name), contextlib.nullcontext())
        ]
        for leak, plants in leaks.items():
            results = []
            for agent, plant in plants:
                with plant:
                    results.append(timed(agent))
            refuted = sum(report.refuted for report, _ in results)
            yield [
                f"`{name}`",
                leak,
                f"{refuted} of {len(plants)}",
                max(int(s) for _, s in results),
            ]


def plug_ins() -> Rows:
    yield ["agent", "leak", "verdict", "lower bound", "CPU s"]
    gross = [
        "the noiseless sign",
        "only the played arm updated",
        "no clipping",
        "the same noise on two arms",
    ]
    cases: list[tuple[Any, dict[str, Any]]] = [
        (planted.NoisyVertices, {"leak": leak}) for leak in gross
    ]
    cases += [
        (planted.NoisySums, {"leak": leak}) for leak in ("a quarter of the noise", "half the noise")
    ]
    cases += [(planted.RenoisedSums, {"part": 0.5}), (planted.BatchedSums, {"part": 0.5})]
    cases += [(planted.BatchedSums, {"part": 0.5, "batch": 1000})]
    cases += [
        (agent, {"leak": "half the noise"})
        for agent in (planted.DeclaredVertices, planted.NoisyVertices)
    ]
    for agent, options in cases:
        report, seconds = timed(agent, **options)
        yield [agent.__name__, options, report.verdict, f"{report.lower_bound:.2f}", seconds]


def power() -> Rows:
    yield ["agent", "share of the noise", "refuted"]
    for part in (0.5, 0.6, 0.7):
        yield ["BatchedSums", part, refutations(planted.BatchedSums, 6, part=part)]
    for part in (0.9, 0.95, 0.98):
        for name in ("fit", "pick"):
            with sabotage.less_noise(name, "a weak source", part):
                yield [f"Adaptive, {name}", part, refutations(planted.Adaptive, 20, **SMALL)]


def false_alarms() -> Rows:
    yield ["agent", "refuted"]
    yield ["RandomisedResponse", refutations(planted.RandomisedResponse, 200, horizon=1, runs=2000)]
    yield ["DeclaredSums", refutations(planted.DeclaredSums, 200, horizon=1, runs=2000)]
    yield ["Adaptive", refutations(planted.Adaptive, 200, **SMALL)]


def main(*wanted: str) -> None:
    tables = agents, mechanisms, plug_ins, power, false_alarms
    for table in tables:
        if not wanted or table.__name__.replace("_", "-") in wanted:
            for row in table():
                print("", *row, "", sep=" | ", flush=True)
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])
