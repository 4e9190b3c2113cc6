"""The commands that run and report experiments."""

import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The results folder. By default results/NAME."),
]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", help="Local processes. By default all cores, for large work."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


@app.command()
def run(
    spec: Annotated[Path, typer.Argument(help="A TOML file.")],
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a spec. Runs already in the folder are not repeated."""
    _execute({spec.stem: spec}, out or Path("results", spec.stem), jobs, scheduler)


@app.command()
def reproduce(
    study: Annotated[str, typer.Argument(help="A study, or STUDY/PART; see `list`.")] = "bandit",
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    print_spec: Annotated[
        bool, typer.Option("--print-spec", help="Print the spec, to edit and run.")
    ] = False,
) -> None:
    """Run a bundled study."""
    from dpbandit.experiments import bundled

    specs = bundled.parts(study)
    first, *others = specs
    if print_spec:
        print(specs[first].read_text(encoding="utf-8"), end="")
        for name in others:
            print(f"# Another part: dpbandit reproduce {study}/{name} --print-spec")
    else:
        _execute(specs, out or Path("results", study.replace("/", "-")), jobs, scheduler)


@app.command()
def plot(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]) -> None:
    """Make a folder's figures and tables anew, running nothing."""
    from dpbandit.experiments.results import files

    print(files.rewrite(folder))
    print(f"Figures and tables are in {folder}")


@app.command("list")
def list_all() -> None:
    """List the agents, environments and studies."""
    from dpbandit.experiments import catalogue

    for kind, entries in catalogue.everything().items():
        print(kind)
        indent = max(map(len, entries), default=0) + 4
        for name, about in entries.items():
            start = f"  {name}".ljust(indent)
            print(textwrap.fill(start + about, 100, subsequent_indent=" " * indent))
        print()


def _execute(specs: dict[str, Path], out: Path, jobs: int | None, scheduler: str | None) -> None:
    from dpbandit.experiments.results.failures import RunError
    from dpbandit.experiments.runner import Runner

    runner, (first, *others) = Runner(jobs, scheduler, progress=True), specs.values()
    try:
        results = (
            runner.execute_study(specs, out) if others else runner.execute(runner.plan(first), out)
        )
    except KeyboardInterrupt:
        print("Interrupted. Finished runs are kept; the same command goes on.", file=sys.stderr)
        raise
    print(results)
    played, reused = runner.progress.played, runner.progress.reused
    print(f"Runs: {played:,} played, {reused:,} reused. Figures and tables are in {out}")
    if len(results.failures):
        sys.exit(f"error: {RunError(results)}")
