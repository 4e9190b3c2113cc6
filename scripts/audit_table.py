"""Audit the private agents over budgets, layouts and balls. For docs/privacy/audit.md.

Usage: python scripts/audit_table.py [RUNS [AGENT ...]]
"""

import sys

import dpbandit
from dpbandit.checks import option_names
from dpbandit.registry import agent_class, registered_agents

CELLS = [(layout, epsilon) for layout in ("per-arm", "shared") for epsilon in (0.5, 1, 4)]


def main(runs: str = "4000", *names: str) -> None:
    taken = {name: option_names(agent_class(name)) or () for name in names or registered_agents()}
    print("| agent | p |", *(f"{layout}, {epsilon} |" for layout, epsilon in CELLS))
    print("|---|---|" + "--:|" * len(CELLS))
    passed = True
    for name in (name for name in taken if "epsilon" in taken[name]):
        for ball in [{"p": p} for p in (1, 1.5, 2, "inf")] if "p" in taken[name] else [{}]:
            print(f"| `{name}` | {ball.get('p', '')} |", end="")
            for layout, epsilon in CELLS:
                report = dpbandit.audit(
                    name, runs=int(runs), layout=layout, epsilon=epsilon, **ball
                )
                notes = [] if report.verdict == "passed" else [report.verdict]
                notes += ["with errors"] if report.errors else []
                passed = passed and not notes
                print(f" {report.lower_bound:.2f}", *notes, "|", end="", flush=True)
            print()
    sys.exit(not passed)


if __name__ == "__main__":
    main(*sys.argv[1:])
