"""What a spec asks to be shown: figures, tables and published values."""

import re
from typing import Annotated, Any, ClassVar

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.spec.fields import Flag, Number, Section, Text, Texts, checked, each
from dpbandit.experiments.spec.values import Options, listed, matches, plain, scalar, table

_WIDTHS = {"column": 3.25, "page": 6.75}  # in inches, of a two-column paper
_CORNERS = [f"{v} {h}" for v in ("upper", "center", "lower") for h in ("left", "center", "right")]
_PLACES = ["below", "right", "best", *(corner for corner in _CORNERS if corner != "center center")]


def _size(key: str, size: object) -> list[float] | None:
    """A width, or a width and a height."""
    if size is None:
        return None
    if isinstance(size, str):
        return [_WIDTHS[checks.choice(key, size, _WIDTHS)]]
    if len(listed(size)) not in (1, 2):
        raise InputError(f'{key} must be "column", "page", a width in inches or [width, height]')
    return [checks.number(key, length, least=1, most=100) for length in listed(size)]


def _flag_or(key: str, value: object, choices: list[str]) -> bool | str:
    return checks.choice(key, value, choices) if isinstance(value, str) else checks.flag(key, value)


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
    math: Flag = False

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
    per_round: Flag = False
    size: Annotated[list[float] | None, checked(_size)] = None
    legend: Annotated[bool | str, checked(_flag_or, choices=_PLACES)] = True
    privacy: Flag | None = None
    highlight: Texts = []

    def model_post_init(self, _: object) -> None:
        if not self.name:
            name = (self.y or "regret") + "_per_round" * self.per_round
            name += "" if self.x == "round" else f"_by_{self.x}"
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
    """One `[[table]]`. `columns` lists the columns, or is one swept option to run `across`."""

    heading: ClassVar = "[[table]]"
    values: Texts = []
    columns: Texts = []
    across: Text = ""
    rows: Texts | None = None
    digits: Annotated[int, checked(checks.integer, most=15)] | None = None
    best: Annotated[bool | str, checked(_flag_or, choices=["private"])] = False

    def __init__(self, /, **given: Any) -> None:
        if isinstance(given.get("columns"), str):
            given["across"] = given.pop("columns")
        super().__init__(**given)

    @property
    def mentioned(self) -> list[str]:
        return [self.across, *(self.rows or ()), *self.where]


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
