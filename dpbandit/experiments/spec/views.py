"""What a spec asks to be shown: figures, tables and published values."""

import re
from typing import Annotated, Any, ClassVar

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.spec.fields import Number, Section, Text, Texts, checked, each
from dpbandit.experiments.spec.values import Options, listed, matches, plain, scalar, table


def _named_slopes(key: str, slopes: Any) -> dict[str, float]:
    if isinstance(slopes, dict):
        return {str(name): checks.number(key, slope) for name, slope in slopes.items()}
    numbers = [checks.number(key, slope) for slope in listed(slopes)]
    return {f"{slope:g}": slope for slope in numbers}


def _row(row: object) -> Options:
    return {key: scalar(value) for key, value in table("rows", row).items()}


class Selection(Section):
    """The part of the results that a figure or a table shows."""

    title: Text = ""
    where: Annotated[Options, checked(lambda key, value: plain(table(key, value)))] = {}
    agents: Texts = []

    def keeps(self, agent: str, params: Options) -> bool:
        return (not self.agents or agent in self.agents) and matches(params, self.where)

    def rows_of(self, item: "Published") -> list[Options]:
        """The published rows to show: they go by their own label, or with their agent."""
        return [
            row for row in item.rows if self.keeps(item.label, row) or self.keeps(item.agent, row)
        ]


class FigureSpec(Selection):
    """One `[[figure]]`. An empty `y` is regret, or reward where no regret is reported."""

    heading: ClassVar = "[[figure]]"
    name: Text = ""
    y: Text = ""
    x: Text = "round"
    along: Text = ""
    facet: Texts | None = None
    log: Annotated[str, checked(checks.choice, choices=("none", "x", "y", "xy"))] | None = None
    xlabel: Text = ""
    ylabel: Text = ""
    slopes: Annotated[dict[str, float], checked(_named_slopes)] | None = None
    fit_from: Number = 0.0
    xmin: Number | None = None

    def model_post_init(self, _: object) -> None:
        if not self.name:
            name = (self.y or "regret") + ("" if self.x == "round" else f"_by_{self.x}")
            self.name = re.sub(r"\W", "_", name)
        if not re.fullmatch(r"\w[\w-]{0,99}", self.name):
            raise InputError(f"figure name = {self.name!r} may hold only letters, digits, _ and -")
        if self.slopes is not None:
            self.log = self.log or "xy"

    @property
    def mentioned(self) -> list[str]:
        """Every name in it that may be a swept option."""
        return [self.x, self.along, *(self.facet or ()), *self.where]


class TableSpec(Selection):
    """One `[[table]]`. With `columns`, a swept option's values run across the page."""

    heading: ClassVar = "[[table]]"
    values: Texts = []
    columns: Text = ""
    rows: Texts | None = None

    @property
    def mentioned(self) -> list[str]:
        return [self.columns, *(self.rows or ()), *self.where]


class Published(Section):
    """One `[[published]]`: values from elsewhere. Each row holds swept options and measures."""

    heading: ClassVar = "[[published]]"
    label: Text = ""
    source: Text = ""
    agent: Text = ""
    rows: Annotated[list[Options], each(_row)] = []

    def model_post_init(self, _: object) -> None:
        if not (self.label and self.rows):
            raise InputError("each [[published]] needs a label and rows")
