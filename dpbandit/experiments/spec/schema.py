"""Reading a spec, from a TOML file or a dict, and checking its form."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.spec.values import Options, is_list, listed, names_of, table, text, texts
from dpbandit.experiments.spec.views import FigureSpec, Published, TableSpec

MAX_SEEDS = 100_000
MAX_CHECKPOINTS = 10_000
FIRST_TUNING_SEED = 1_000_000
DEFAULT_ENVIRONMENT = "dpbandit/Linear-v0"
_KEYS = (
    *("title", "description", "main", "horizon", "seeds", "tuning_seeds", "tune_on", "record"),
    *("checkpoints", "data", "environment", "setting", "every_agent", "agent"),
    *("figure", "table", "published"),
)

AGENT_KEYS = ("name", "label", "color", "environment", "when", "tune")

SpecSource = str | os.PathLike[str] | Mapping[str, Any]
View = TypeVar("View", FigureSpec, TableSpec, Published)


@dataclass(frozen=True)
class AgentSpec:
    """One `[[agent]]`: the harness's own keys, and the rest as `options`."""

    name: Any
    label: str | None
    color: str
    environment: Options
    when: Options
    tune: bool | Options
    options: Options


@dataclass(frozen=True)
class Spec:
    """A spec whose form is right. docs/guide/specs.md explains each key."""

    folder: Path  # what relative paths start from
    title: str
    description: str
    main: bool
    seeds: list[int]
    tuning_seeds: list[int]
    tune_on: str
    record: list[str]
    checkpoints: int
    data: list[Path]
    environment: Options  # with `id`, and `horizon` if the spec gives one
    horizon_on_top: bool  # and so not meant for an environment that takes any keyword
    settings: list[Options]
    every_agent: Options
    agents: list[AgentSpec]
    figures: list[FigureSpec]
    tables: list[TableSpec]
    published: list[Published]


def read_spec(source: SpecSource) -> Spec:
    if isinstance(source, Mapping):
        return _checked(source, Path.cwd())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a spec is a path or a dict, not {checks.shown(source)}")
    path = Path(source).expanduser()
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the spec {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    return _checked(content, path.resolve().parent)


def _checked(content: Mapping[str, Any], folder: Path) -> Spec:
    given = table("the spec", content, _KEYS)
    environment = _table_or_name("environment", given.get("environment", {}), "id")
    if "horizon" in given:
        if "horizon" in environment:
            raise InputError("horizon is given twice: at the top and under [environment]")
        environment["horizon"] = given["horizon"]
    agents = [_agent(entry) for entry in listed(given.get("agent", []))]
    if not agents:
        raise InputError('the spec has no agent; add [[agent]] with name = "dp-cfw", for example')
    seeds = _seeds(given.get("seeds", 10))
    tuning = checks.integer("tuning_seeds", given.get("tuning_seeds", 3), least=1, most=MAX_SEEDS)
    spare = set(range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + tuning + len(seeds))) - set(seeds)
    return Spec(
        folder=folder,
        title=text("title", given.get("title", "")),
        description=text("description", given.get("description", "")).strip(),
        main=checks.flag("main", given.get("main", False)),
        seeds=seeds,
        tuning_seeds=sorted(spare)[:tuning],
        tune_on=text("tune_on", given.get("tune_on", "")),
        record=texts("record", given.get("record", [])),
        checkpoints=checks.integer(
            "checkpoints", given.get("checkpoints", 20), least=1, most=MAX_CHECKPOINTS
        ),
        data=[_data_path(entry, folder) for entry in listed(given.get("data", []))],
        environment={"id": DEFAULT_ENVIRONMENT} | environment,
        horizon_on_top="horizon" in given,
        settings=[table("setting", row) for row in listed(given.get("setting", []))],
        every_agent=table("every_agent", given.get("every_agent", {})),
        agents=agents,
        figures=_views("figure", given, FigureSpec),
        tables=_views("table", given, TableSpec),
        published=_views("published", given, Published),
    )


def _table_or_name(key: str, value: Any, name_key: str) -> Options:
    """A table, for which a bare name or class may stand."""
    bare = not (isinstance(value, Mapping | int | float) or is_list(value))
    return {name_key: value} if bare else table(key, value)


def _agent(entry: Any) -> AgentSpec:
    options = _table_or_name("agent", entry, "name")
    if "name" not in options:
        raise InputError(f"an [[agent]] has no name; its keys are {', '.join(options) or 'none'}")
    tune, label = options.pop("tune", False), options.pop("label", None)
    return AgentSpec(
        name=options.pop("name"),
        label=None if label is None else text("label", label),
        color=text("color", options.pop("color", "")),
        environment=table("an agent's environment", options.pop("environment", {})),
        when=table("when", options.pop("when", {})),
        tune=tune if isinstance(tune, bool) else table("tune", tune),
        options=options,
    )


def _seeds(value: Any) -> list[int]:
    if not is_list(value):
        return list(range(checks.integer("seeds", value, least=1, most=MAX_SEEDS)))
    checks.integer("the number of seeds", len(value), least=1, most=MAX_SEEDS)
    seeds = [checks.integer("seeds", seed, most=2**32 - 1) for seed in value]
    if len(set(seeds)) < len(seeds):
        raise InputError(f"seeds = {seeds} names a seed twice, which would narrow the intervals")
    return seeds


def _data_path(entry: Any, folder: Path) -> Path:
    name = entry if isinstance(entry, os.PathLike) else text("data", entry)
    path = Path(os.path.abspath(folder / Path(name).expanduser()))
    if not path.exists():
        others = (other.name for other in path.parent.glob("*"))
        raise InputError(
            f"data = {str(name)!r} does not exist; {checks.nearest(path.name, others)}"
        )
    return path


def _views(key: str, given: Options, kind: type[View]) -> list[View]:
    entries = listed(given.get(key, []))
    return [kind(**table(f"[[{key}]]", entry, names_of(kind))) for entry in entries]
