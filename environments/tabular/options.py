"""A table's options, checked. `TableBandit` gives each one's meaning."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError

from .cells import MISSING, Notation, word

Range = tuple[float, float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schema:
    """What the user says about a table's columns. All of it is public."""

    label: str | None
    rewards: tuple[str, ...]
    arms: tuple[str, ...]
    bins: int | tuple[float, ...] | None
    features: tuple[str, ...]
    drop: tuple[str, ...]
    id_column: str | None
    common_range: Range | None
    ranges: dict[str, Range] = dataclasses.field(hash=False)
    categories: dict[str, tuple[str, ...]] = dataclasses.field(hash=False)
    categorical: tuple[str, ...]
    public_rows: int | None
    notation: Notation

    def __post_init__(self) -> None:
        if (self.label is None) == (not self.rewards):
            raise InputError(
                "give either label, the column that names each row's right arm, "
                "or rewards, a column for each arm"
            )
        if self.rewards and (self.arms or self.bins is not None):
            raise InputError("arms and bins go with label; the columns in rewards are the arms")
        if self.arms and self.bins is not None:
            raise InputError("give arms or bins, not both")
        if len(self.rewards) == 1 or len(self.arms) == 1:
            raise InputError(
                f"{[*self.rewards, *self.arms]} is a single arm; "
                "in a spec, write a list of arms or rewards inside another list"
            )
        if clash := set(self.features) & self.reserved:
            raise InputError(
                f"features names {min(clash)!r}, which is the label, a reward, the id or dropped"
            )
        if clash := set(self.ranges) & {*self.categories, *self.categorical}:
            raise InputError(f"column {min(clash)!r} has a range and is also categorical")

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.rewards if self.label is None else (self.label,)

    @property
    def reserved(self) -> set[str | None]:
        """Columns that are no features."""
        return {*self.outcomes, *self.drop, self.id_column}

    def mentions(self) -> Iterable[tuple[str, str]]:
        """Each option that names a column, with that name."""
        for key in ("label", "id_column"):
            if getattr(self, key) is not None:
                yield key, getattr(self, key)
        for key in ("rewards", "features", "drop", "ranges", "categories", "categorical"):
            yield from ((key, name) for name in getattr(self, key))


def checked_schema(**given: Any) -> Schema:
    ranges, public_rows, decimal = given["ranges"], given["public_rows"], given["decimal"]
    common = ranges is not None and not isinstance(ranges, Mapping)
    missing = MISSING if given["missing"] is None else _words("missing", given["missing"])
    lists = ("rewards", "arms", "features", "drop", "categorical")
    return Schema(
        label=_name("label", given["label"]),
        id_column=_name("id_column", given["id_column"]),
        bins=_bins(given["bins"]),
        common_range=_range("ranges", ranges) if common else None,
        ranges=_by_column("ranges", None if common else ranges, _range),
        categories=_by_column("categories", given["categories"], _words),
        public_rows=None if public_rows is None else checks.integer("public_rows", public_rows),
        notation=Notation(
            ("", *missing), None if decimal is None else checks.choice("decimal", decimal, ".,")
        ),
        **{key: _words(key, given[key]) for key in lists},
    )


def _name(key: str, value: object) -> str | None:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise InputError(f"{key} = {value!r} must be one column's name")
    return None if value is None else word(value)


def _words(key: str, value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    words = tuple(map(word, values))
    if len(set(words)) < len(words):
        raise InputError(f"{key} lists {max(words, key=words.count)!r} twice")
    return words


def _by_column(key: str, value: object, check: Any) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{key} = {value!r} must map column names to lists")
    return {word(name): check(f"{key}[{name!r}]", entry) for name, entry in value.items()}


def _range(key: str, value: object) -> Range:
    ends = checks.finite(key, value)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise InputError(f"{key} = {value!r} must be [low, high], with low below high")
    return float(ends[0]), float(ends[1])


def _bins(value: object) -> int | tuple[float, ...] | None:
    if value is None:
        return None
    if not isinstance(value, Iterable):
        return checks.integer("bins", value, least=2, most=10_000)
    cuts = checks.finite("bins", value)
    if cuts.ndim != 1 or not cuts.size or (np.diff(cuts) <= 0).any():
        raise InputError(f"bins = {value!r} must be a number of bins, or rising cut points")
    return tuple(cuts.tolist())
