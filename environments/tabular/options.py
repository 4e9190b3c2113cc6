"""The options that tables and logs share, checked. `TabularEnv` gives each one's meaning."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Protocol

import pandas as pd

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Ints

from .values.cells import MISSING, Notation, word
from .values.refusals import Refusals

Range = tuple[float, float]
Columns = dict[str, pd.Series]


class Outcome(Protocol):
    """The options that say where a table's arms and rewards are."""

    has_times: ClassVar[bool]  # whether a column of timestamps is expected, and is no feature

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each option that names a column, with that name."""

    def is_declared(self, schema: "Schema") -> bool:
        """Whether the arms and the rewards' bound are known without public rows."""

    def read(self, columns: Columns, schema: "Schema", public: Ints, refusals: Refusals) -> Any:
        """Every row's outcome. It is of no use if it has added to `refusals`."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Layout:
    """How a file is laid out."""

    format: str | None
    header: bool | None
    separator: str | None
    sheet: str | None
    encoding: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schema:
    """What the user says about a table. All of it is public."""

    outcome: Outcome
    layout: Layout
    features: tuple[str, ...] | None
    drop: tuple[str, ...]
    id_column: str | None
    common_range: Range | None
    ranges: dict[str, Range] = dataclasses.field(hash=False)
    categories: dict[str, tuple[str, ...]] = dataclasses.field(hash=False)
    categorical: tuple[str, ...]
    components: int | None
    public_rows: int | None
    skip_unlabelled: bool
    missing: tuple[str, ...] | dict[str, tuple[str, ...]] = dataclasses.field(hash=False)
    units: dict[str, str] = dataclasses.field(hash=False)
    decimal: str | None
    thousands: str | None

    def __post_init__(self) -> None:
        if clash := set(self.features or ()) & self.reserved:
            raise InputError(
                f"features names {min(clash)!r}, which is the label, a reward, the id or dropped"
            )
        if clash := {*self.ranges, *self.units} & {*self.categories, *self.categorical}:
            raise InputError(f"column {min(clash)!r} has a range or a unit and is also categorical")
        if self.thousands is not None and self.thousands == self.decimal:
            raise InputError(f"thousands and decimal are both {self.decimal!r}")

    @property
    def outcomes(self) -> list[str]:
        return [name for _, name in self.outcome.columns]

    @property
    def reserved(self) -> set[str | None]:
        """Columns that are no features."""
        return {*self.outcomes, *self.drop, self.id_column}

    @property
    def given(self) -> dict[str, Any]:
        """The options that advice may add to."""
        return {key: getattr(self, key) for key in ("drop", "categorical", "missing", "units")}

    def notation(self, name: object) -> Notation:
        missing = self.missing
        marks = (*MISSING, *missing.get(str(name), ())) if isinstance(missing, dict) else missing
        return Notation(("", *marks), self.decimal, self.thousands, self.units.get(str(name)))

    def mentions(self) -> Iterable[tuple[str, str]]:
        """Each option that names a column, with that name."""
        yield from self.outcome.columns
        if self.id_column is not None:
            yield "id_column", self.id_column
        for key in ("features", "drop", "ranges", "categories", "categorical", "units"):
            yield from ((key, name) for name in getattr(self, key) or ())
        if isinstance(self.missing, dict):
            yield from (("missing", name) for name in self.missing)


def checked_schema(outcome: Outcome, **given: Any) -> Schema:
    def optional(key: str, check: Any, *args: Any, **limits: Any) -> Any:
        return None if given[key] is None else check(key, given[key], *args, **limits)

    ranges, missing = given["ranges"], given["missing"]
    common = ranges is not None and not isinstance(ranges, Mapping)
    by_column = missing is None or isinstance(missing, Mapping)
    thousands = optional("thousands", checks.choice, ",.' \u2019")
    layout = Layout(
        format=given["format"],
        header=optional("header", checks.flag),
        separator=optional("separator", _character),
        sheet=optional("sheet", lambda _, name: str(name)),
        encoding=str(given["encoding"]),
    )
    return Schema(
        outcome=outcome,
        layout=layout,
        features=optional("features", checked_words),
        drop=checked_words("drop", given["drop"]),
        id_column=checked_name("id_column", given["id_column"]),
        common_range=_range("ranges", ranges) if common else None,
        ranges=_by_column("ranges", None if common else ranges, _range),
        categories=_by_column("categories", given["categories"], checked_words),
        categorical=checked_words("categorical", given["categorical"]),
        components=optional("components", checks.integer, least=1),
        public_rows=optional("public_rows", checks.integer),
        skip_unlabelled=checks.choice("unlabelled", given["unlabelled"], ("refuse", "skip"))
        == "skip",
        missing=_by_column("missing", missing, checked_words)
        if by_column
        else checked_words("missing", missing),
        units=_by_column("units", given["units"], checked_name),
        decimal=optional("decimal", checks.choice, ".,") or ("," if thousands == "." else None),
        thousands=thousands,
    )


def checked_name(key: str, value: object) -> str | None:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise InputError(f"{key} = {value!r} must be one name")
    return None if value is None else word(value)


def checked_words(key: str, value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    words = tuple(map(word, values))
    if len(set(words)) < len(words):
        raise InputError(f"{key} lists {max(words, key=words.count)!r} twice")
    return words


def _character(key: str, value: object) -> str:
    if not isinstance(value, str) or len(value) != 1 or not value.isascii() or value in '"\r\n':
        raise InputError(f'{key} = {value!r} must be one character, such as "," or " "')
    return value


def _by_column(key: str, value: object, check: Any) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{key} = {value!r} must map column names to their values")
    return {word(name): check(f"{key}[{name!r}]", entry) for name, entry in value.items()}


def _range(key: str, value: object) -> Range:
    ends = checks.finite(key, value)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise InputError(f"{key} = {value!r} must be [low, high], with low below high")
    return float(ends[0]), float(ends[1])
