"""Reading a spec, from a TOML file or a dict, and checking its form."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.spec.fields import Flag, Section, Table, Text, Texts, checked, each
from dpbandit.experiments.spec.values import Options, is_list, table, text
from dpbandit.experiments.spec.views import FigureSpec, Published, TableSpec

MAX_SEEDS = 100_000
MAX_CHECKPOINTS = 10_000
FIRST_TUNING_SEED = 1_000_000
DEFAULT_ENVIRONMENT = "dpbandit/Linear-v0"

SpecSource = str | os.PathLike[str] | Mapping[str, Any]


def _table_or_name(key: str, value: Any, name_key: str) -> Options:
    """A table, for which a bare name or class may stand."""
    bare = not (isinstance(value, Mapping | int | float) or is_list(value))
    return {name_key: value} if bare else table(key, value)


def _seeds(key: str, value: Any) -> list[int]:
    if not is_list(value):
        return list(range(checks.integer(key, value, least=1, most=MAX_SEEDS)))
    checks.integer("the number of seeds", len(value), least=1, most=MAX_SEEDS)
    seeds = [checks.integer(key, seed, most=2**32 - 1) for seed in value]
    if len(set(seeds)) < len(seeds):
        raise InputError(f"seeds = {seeds} names a seed twice, which would narrow the intervals")
    return seeds


def _tune(key: str, value: Any) -> Options | bool:
    return value if isinstance(value, bool) else table(key, value)


def _file_name(name: Any) -> Path:
    return Path(name if isinstance(name, os.PathLike) else text("data", name))


class AgentSpec(Section, extra="allow"):
    """One `[[agent]]`: the harness's own keys, and the rest as `options`."""

    name: Any
    label: Text | None = None
    color: Text = ""
    environment: Annotated[Options, checked(lambda _, v: table("an agent's environment", v))] = {}
    when: Table = {}
    tune: Annotated[Options | bool, checked(_tune)] = False

    @classmethod
    def read(cls, value: object) -> Self:
        given = _table_or_name("agent", value, "name")
        if "name" not in given:
            raise InputError(f"an [[agent]] has no name; its keys are {', '.join(given) or 'none'}")
        return cls(**given)

    @property
    def options(self) -> Options:
        return self.model_extra or {}


class Spec(Section):
    """A spec whose form is right. docs/guide/specs.md explains each key."""

    heading: ClassVar = "the spec"
    title: Text = ""
    description: Text = ""
    main: Flag = False
    horizon: Any = None
    seeds: Annotated[list[int], checked(_seeds)] = list(range(10))
    tuning_seeds: Annotated[int, checked(checks.integer, least=1, most=MAX_SEEDS)] = 3
    tune_on: Text = ""
    record: Texts = []
    checkpoints: Annotated[int, checked(checks.integer, least=1, most=MAX_CHECKPOINTS)] = 20
    data: Annotated[list[Path], each(_file_name)] = []
    environment: Annotated[Options, checked(_table_or_name, name_key="id")] = {}
    settings: Annotated[list[Options], each(lambda v: table("setting", v))] = Field(
        [], alias="setting"
    )
    feedback: Table = {}
    every_agent: Table = {}
    agents: Annotated[list[AgentSpec], each(AgentSpec.read)] = Field([], alias="agent")
    figures: Annotated[list[FigureSpec], each(FigureSpec.read)] = Field([], alias="figure")
    tables: Annotated[list[TableSpec], each(TableSpec.read)] = Field([], alias="table")
    published: Annotated[list[Published], each(Published.read)] = []
    _folder: Path

    def model_post_init(self, _: object) -> None:
        if not self.agents:
            raise InputError(
                'the spec has no agent; add [[agent]] with name = "dp-cfw", for example'
            )
        self.environment = {"id": DEFAULT_ENVIRONMENT} | self.environment
        if self.horizon is not None:
            if "horizon" in self.environment:
                raise InputError("horizon is given twice: at the top and under [environment]")
            self.environment["horizon"] = self.horizon

    @property
    def folder(self) -> Path:
        """What relative paths start from."""
        return self._folder

    @property
    def spare_seeds(self) -> list[int]:
        """The seeds to tune on. None of them is reported."""
        spare = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + self.tuning_seeds + len(self.seeds))
        return sorted(set(spare) - set(self.seeds))[: self.tuning_seeds]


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
    spec = Spec.read(content)
    spec._folder, spec.data = folder, [_data_path(name, folder) for name in spec.data]
    return spec


def _data_path(name: Path, folder: Path) -> Path:
    path = Path(os.path.abspath(folder / name.expanduser()))
    if not path.exists():
        others = (other.name for other in path.parent.glob("*"))
        raise InputError(
            f"data = {str(name)!r} does not exist; {checks.nearest(path.name, others)}"
        )
    return path
