"""The command line. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import sys
import textwrap
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from dpbandit.checks import InputError

app = typer.Typer(
    help="Differentially private contextual bandits.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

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
        int | None, typer.Option(metavar="N", help="Runs in all. By default what fits in 30 s.")
    ] = None,
    confidence: Annotated[float, typer.Option(metavar="P", help="Of the bound.")] = 0.95,
    seed: Annotated[int, typer.Option(metavar="N", help="With --runs, fixes the result.")] = 0,
) -> None:
    """Try to refute an agent's privacy claim. Exits with 1 if refuted, 3 if inconclusive."""
    from dpbandit.privacy.audit import audit

    options: dict[str, Any] = {"runs": runs, "confidence": confidence, "seed": seed}
    report = audit(agent, **options | dict(map(_setting, settings or ())))
    print(report)
    sys.exit({"passed": 0, "refuted": 1, "inconclusive": 3}[report.verdict])


@app.command()
def plot(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]) -> None:
    """Make a folder's figures and tables anew, running nothing."""
    from dpbandit.experiments import report

    print(report.rewrite(folder))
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


def _setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is written as in a spec but text needs no quotes."""
    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f"--set {text} must have the form KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _execute(specs: dict[str, Path], out: Path, jobs: int | None, scheduler: str | None) -> None:
    from dpbandit.experiments.failures import RunError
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


def main() -> None:
    # Full collections would walk the libraries' lasting objects, during imports and again at exit.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # tables hold ε and ±
    try:
        app(prog_name="dpbandit")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        sys.exit(f"error: {error}")
