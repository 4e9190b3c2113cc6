"""The command that audits an agent."""

import sys
from typing import Annotated, Any

import typer

from dpbandit.cli.settings import setting

app = typer.Typer()


@app.command()
def audit(
    agent: Annotated[str, typer.Argument(help="A name, FILE.py:Class or MODULE:Class.")],
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="An option of the agent, or dim, arms, layout, link or horizon. Repeatable.",
        ),
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option(metavar="N", help="About the most runs. By default what fits in 30 s."),
    ] = None,
    black_box: Annotated[
        bool, typer.Option("--black-box", help="Test from the releases alone, with no replay.")
    ] = False,
    confidence: Annotated[float, typer.Option(metavar="P", help="Of the bound.")] = 0.95,
    seed: Annotated[int, typer.Option(metavar="N", help="With --runs, fixes the result.")] = 0,
) -> None:
    """Try to refute an agent's privacy claim. Exits with 1 if refuted, 3 if inconclusive."""
    from dpbandit.privacy.audit import audit

    options: dict[str, Any] = {"runs": runs, "confidence": confidence, "seed": seed}
    report = audit(agent, black_box=black_box, **options | dict(map(setting, settings or ())))
    print(report)
    sys.exit({"passed": 0, "refuted": 1, "inconclusive": 3}[report.verdict])
