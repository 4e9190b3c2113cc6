"""The commands that take a table or a log."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from dpbandit import checks
from dpbandit.cli.experiments import Jobs
from dpbandit.cli.settings import setting

app = typer.Typer()


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


File = Annotated[Path, typer.Argument(help="A table, or a log of past decisions.")]
Label = Annotated[str | None, _column("A table's column that names the right arm.")]
Rewards = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="Or its column of rewards for each arm.")
]
Action = Annotated[str | None, _column("A log's column of the action taken.")]
Reward = Annotated[str | None, _column("Its column of rewards.")]
Cost = Annotated[str | None, _column("Or its column of costs.")]
Propensity = Annotated[str | None, _column("Its column of the action's probability, or a number.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Any option of Table-v0 or Log-v0. Repeatable."
    ),
]


@app.command()
def describe(
    file: File,
    label: Label = None,
    rewards: Rewards = None,
    action: Action = None,
    reward: Reward = None,
    cost: Cost = None,
    propensity: Propensity = None,
    settings: Settings = None,
) -> None:
    """Show how a table or a log is read: its columns, arms and rounds."""
    print(_environment(_options(**locals())).describe())


@app.command()
def cost(
    file: File,
    label: Label = None,
    rewards: Rewards = None,
    action: Action = None,
    reward: Reward = None,
    cost: Cost = None,
    propensity: Propensity = None,
    settings: Settings = None,
    epsilon: Annotated[
        list[float], typer.Option(metavar="EPS", help="A budget to try. Repeatable.")
    ] = [0.1, 0.3, 1, 3],  # noqa: B006
    users: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most to try. By default 100,000, or all that it has."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each setting.")] = 6,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default results/NAME-cost.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Show what privacy would cost on a table or a log, against epsilon and against users."""
    options = _options(**locals())
    from dpbandit.experiments.cost import answer
    from dpbandit.experiments.cost.spec import cost_spec, require_unedited
    from dpbandit.experiments.report import formats
    from dpbandit.experiments.report.figures import plots
    from dpbandit.experiments.results.failures import RunError
    from dpbandit.experiments.runner import Runner
    from dpbandit.experiments.storage.folder import write_whole

    out = out or Path("results", f"{file.name.partition('.')[0]}-cost")
    spec, figure, numbers = (out / f"cost.{kind}" for kind in ("toml", "png", "csv"))
    require_unedited(spec, [figure, numbers])
    epsilons = [checks.number("epsilon", value, above=0) for value in epsilon]
    runner = Runner(jobs, None, progress=True)
    runner.progress.note(f"Reading {file}")
    env = _environment(options)
    users = users if users is not None else options.get("horizon")
    options.pop("horizon", None)
    text = cost_spec(env, options, epsilons, users, seeds)
    plan = runner.plan(tomllib.loads(text))
    runner.progress.note(f"Playing {len(plan.jobs) * seeds:,} runs")
    results = runner.execute(plan, None)
    if len(results.failures):
        raise checks.InputError(str(RunError(results)))
    print(formats.text([answer.table(results)]))
    print(*answer.verdicts(results), answer.NO_RELEASE, sep="\n")
    out.mkdir(parents=True, exist_ok=True)
    write_whole(spec, text.encode())
    write_whole(numbers, formats.comma_separated(results.summary).encode())
    write_whole(figure, plots.rendered(answer.figure(results), "png"))
    print(f"The figure is {figure}. The spec, to edit and run, is {spec}")


def _options(file: Path, settings: list[str] | None, **given: Any) -> dict[str, Any]:
    """The environment's id and options, from a command's arguments."""
    columns = ("label", "action", "reward", "cost")
    options = {key: given[key] for key in columns if given[key] is not None}
    if given["rewards"] is not None:
        options["rewards"] = given["rewards"].split(",")
    if given["propensity"] is not None:
        options |= [setting(f"propensity={given['propensity']}")]
    options |= dict(map(setting, settings or ()))
    kind = "Log" if options.keys() & {"action", "reward", "cost", "propensity"} else "Table"
    return {"id": f"dpbandit/{kind}-v0", "path": os.path.abspath(file.expanduser())} | options


def _environment(options: dict[str, Any]) -> Any:
    from dpbandit.experiments.spec.factories import environment_factory

    given = dict(options)
    return environment_factory(given.pop("id"), Path()).environment(given).unwrapped
