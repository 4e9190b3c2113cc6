"""The command that plays the scoreboard."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from dpbandit.cli.experiments import Jobs
from dpbandit.cli.settings import setting

app = typer.Typer()


@app.command()
def scoreboard(
    tables: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder with the real tables. Repeatable."),
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Or FILE.py:Class. Repeatable. By default dp-cfw."),
    ] = None,
    row: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Play only this row. Repeatable.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="An option of the agents. Repeatable."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, help="How many.")] = 10,
    first_seed: Annotated[int, typer.Option(metavar="N", min=0, help="The first of them.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Compare agents' regret with the best known, on many kinds of problem."""
    from dpbandit.experiments.report import formats
    from dpbandit.experiments.results.failures import RunError
    from dpbandit.experiments.runner import run
    from dpbandit.experiments.scoreboard.scores import Scoreboard

    board = Scoreboard(tables or (), row or ())
    options = dict(map(setting, settings or ()))
    spec = board.spec(agent or ["dp-cfw"], range(first_seed, first_seed + seeds), options)
    try:
        results = run(spec, jobs=jobs)
    except RunError as error:
        sys.exit(f"error: {error}")
    print(formats.text([board.table(results.runs)]), end="")
