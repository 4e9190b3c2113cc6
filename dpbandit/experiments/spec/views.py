"""What a spec asks to be shown: figures, tables and published values."""

import re
from dataclasses import dataclass, field
from typing import Any

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.spec.values import (
    Options,
    listed,
    matches,
    plain,
    scalar,
    table,
    text,
    texts,
)


@dataclass(kw_only=True)
class Selection:
    """The part of the results that a figure or a table shows."""

    title: str = ""
    where: Options = field(default_factory=dict)
    agents: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.title = text("title", self.title)
        self.where = plain(table("where", self.where))
        self.agents = texts("agents", self.agents)

    def keeps(self, agent: str, params: Options) -> bool:
        return (not self.agents or agent in self.agents) and matches(params, self.where)

    def rows_of(self, item: "Published") -> list[Options]:
        """The published rows to show: they go by their own label, or with their agent."""
        return [
            row for row in item.rows if self.keeps(item.label, row) or self.keeps(item.agent, row)
        ]


@dataclass(kw_only=True)
class FigureSpec(Selection):
    """One `[[figure]]`. An empty `y` is regret, or reward where no regret is reported."""

    name: str = ""
    y: str = ""
    x: str = "round"
    along: str = ""
    facet: list[str] | None = None
    log: str | None = None
    xlabel: str = ""
    ylabel: str = ""
    slopes: dict[str, float] | None = None
    fit_from: float = 0.0
    xmin: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("name", "y", "x", "along", "xlabel", "ylabel"):
            text(key, getattr(self, key))
        if not self.name:
            name = (self.y or "regret") + ("" if self.x == "round" else f"_by_{self.x}")
            self.name = re.sub(r"\W", "_", name)
        if not re.fullmatch(r"\w[\w-]{0,99}", self.name):
            raise InputError(f"figure name = {self.name!r} may hold only letters, digits, _ and -")
        if self.facet is not None:
            self.facet = texts("facet", self.facet)
        if self.log is not None:
            checks.choice("log", self.log, ("none", "x", "y", "xy"))
        self.fit_from = checks.number("fit_from", self.fit_from)
        if self.xmin is not None:
            self.xmin = checks.number("xmin", self.xmin)
        if self.slopes is not None:
            self.slopes = _named_slopes(self.slopes)
            self.log = self.log or "xy"

    @property
    def mentioned(self) -> list[str]:
        """Every name in it that may be a swept option."""
        return [self.x, self.along, *(self.facet or ()), *self.where]


@dataclass(kw_only=True)
class TableSpec(Selection):
    """One `[[table]]`. With `columns`, a swept option's values run across the page."""

    values: list[str] = field(default_factory=list)
    columns: str = ""
    rows: list[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.values = texts("values", self.values)
        text("columns", self.columns)
        if self.rows is not None:
            self.rows = texts("rows", self.rows)

    @property
    def mentioned(self) -> list[str]:
        return [self.columns, *(self.rows or ()), *self.where]


@dataclass(kw_only=True)
class Published:
    """One `[[published]]`: values from elsewhere. Each row holds swept options and measures."""

    label: str = ""
    source: str = ""
    agent: str = ""
    rows: list[Options] = field(default_factory=list)

    def __post_init__(self) -> None:
        for key in ("label", "source", "agent"):
            text(key, getattr(self, key))
        rows = [table("rows", row) for row in listed(self.rows)]
        self.rows = [{key: scalar(value) for key, value in row.items()} for row in rows]
        if not (self.label and self.rows):
            raise InputError("each [[published]] needs a label and rows")


def _named_slopes(slopes: Any) -> dict[str, float]:
    if isinstance(slopes, dict):
        return {str(name): checks.number("slopes", slope) for name, slope in slopes.items()}
    numbers = [checks.number("slopes", slope) for slope in listed(slopes)]
    return {f"{slope:g}": slope for slope in numbers}
