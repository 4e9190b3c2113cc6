"""How one feature column is read.

Its kind, scale and categories come from the schema and the public rows. The other rows are each
encoded on their own: one of them can get the table refused, but can change nothing else.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dpbandit.numerics.arrays import Floats, Ints

from .options import Schema
from .scaling import fitted_scale, linear_scale
from .values.cells import ColumnError, Words, natural_order, parse, require_one_spelling, words
from .values.quantities import are_quantities, numbers

_MOST_DISTINCT = 0.9  # a greater share of distinct words means names or free text
_EVIDENCE = 20  # rows; fewer can look like names or row numbers by chance
_COMMON_SHARE, _COMMON_ROWS, _LEAST_SEEN = 0.01, 200, 3
_SAVED_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|__index_level_0__")
_ID_NAME = re.compile(r"(.*[ _.-])?(id|index|idx|no\.?|row|rowid|key|#)", re.IGNORECASE)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


class Encoded(NamedTuple):
    """A column's features: a scaled number if it has one, and then indicators.

    Attributes:
        reading: How the column was read, in words.
        indicator: Which of the indicators each row sets, or -1 for none.
    """

    reading: str
    names: tuple[str, ...] = ()
    number: NDArray[np.float32] | None = None
    indicator: Ints | None = None


def is_declared(name: str, schema: Schema) -> bool:
    """Whether a column can be encoded without public rows."""
    if name in schema.categories or name in schema.ranges:
        return True
    return schema.common_range is not None and name not in schema.categorical


def encode_column(column: pd.Series, schema: Schema, public: Ints, rows: int) -> Encoded:
    """`rows` counts the skipped ones too, so that no player's gap can change it."""
    least = _least_count(len(public), rows)
    name, notation = str(column.name), schema.notation(column.name)
    if name in schema.categories or name in schema.categorical:
        return _categories(column, words(column, notation), schema, public, least)
    asked = schema.features is not None or name in schema.ranges
    if not asked and _SAVED_INDEX.fullmatch(name):
        return _unnamed(column, schema, public)
    sample = column.iloc[public]
    values, wrong = parse(sample, notation)
    if is_declared(name, schema) or not (wrong.any() or np.isnan(values).all()):
        return _numeric(column, schema, public, asked)
    counts = words(sample, notation).counts()
    counts.pop(None, None)
    if not counts:  # no kind is known, so only its gaps are used
        gaps = words(column, notation).gaps
        reading = "empty in the public rows; declare its range or categories to use its values"
        return Encoded(reading, (f"{name} is missing",), None, gaps - np.int64(1))
    if not asked and schema.outcome.has_times and all(map(_TIMESTAMP.fullmatch, map(str, counts))):
        return Encoded("left out: a timestamp")
    if are_quantities(counts) or name in schema.units:
        return _numeric(column, schema, public, asked)
    filled = sum(counts.values())
    if filled >= _EVIDENCE and len(counts) > _MOST_DISTINCT * filled:
        raise ColumnError(
            f"column {name!r} has {len(counts)} different values in {filled} public rows, as names "
            "or free text would; list it in drop, id_column or categorical",
            {"drop": [name]},
        )
    cells = words(column, notation)
    if are_quantities(cells.counts()):  # the public rows hold little but marks for gaps
        numbers(column, notation, feature=True)
    return _categories(column, cells, schema, public, least)


def _unnamed(column: pd.Series, schema: Schema, public: Ints) -> Encoded:
    """pandas and R save a frame's index as a column with no name."""
    sample = words(column.iloc[public], schema.notation(column.name))
    if 0 < len(sample.distinct) == len(public) and all(str(x).isdigit() for x in sample.distinct):
        return Encoded("left out: a saved index")
    if words(column, schema.notation(column.name)).gaps.all():
        return Encoded("left out: empty")
    raise ColumnError(
        f'column {column.name!r} has no name; name it, or pass drop = ["{column.name}"]',
        {"drop": [column.name]},
    )


def _numeric(column: pd.Series, schema: Schema, public: Ints, asked: bool) -> Encoded:
    name = str(column.name)
    values = numbers(column, schema.notation(name), feature=True)
    sample = values[public]
    if not asked:
        # Blank rows shift the index, and skipped ones the positions.
        counters = [column.index[public].to_numpy(), *[public] * (not schema.skip_unlabelled)]
        if len(public) >= _EVIDENCE and any(np.ptp(sample - own) == 0 for own in counters):
            return Encoded("left out: the row number")
        if _identifies_rows(name, values):
            raise ColumnError(
                f"column {name!r} has a different whole number in each row, as a row number or an "
                "id would; list it in drop or id_column, or in features or ranges to use it",
                {"drop": [name]},
            )
    declared = schema.ranges.get(name, schema.common_range)
    scale = linear_scale(*declared, "declared") if declared else fitted_scale(sample)
    gaps = np.isnan(sample)
    ends = declared or ([0] if gaps.all() else sample[~gaps])
    reading = f"number from {np.min(ends):g} to {np.max(ends):g}, {scale.method}"
    if not gaps.any():
        return Encoded(reading, (name,), scale(values))
    names, indicator = (name, f"{name} is missing"), np.isnan(values) - np.int64(1)
    return Encoded(f"{reading}; {gaps.mean():.0%} missing", names, scale(values), indicator)


def _identifies_rows(name: str, values: Floats) -> bool:
    """Distinct whole numbers that are in order, nearly consecutive, or named as an id."""
    span = np.ptp(values)
    if len(values) < _EVIDENCE or not span >= len(values) - 1 or (values % 1).any():
        return False
    steps = np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        return True
    suspect = span < 2 * len(values) or _ID_NAME.fullmatch(name) or name.endswith(("Id", "ID"))
    return bool(suspect) and pd.Index(values).is_unique


def _categories(
    column: pd.Series, cells: Words, schema: Schema, public: Ints, least: float
) -> Encoded:
    """A value outside the known categories counts as rare, if some public value does."""
    name, counts = str(column.name), cells.counts(public)
    gaps: list[str | None] = [None] if counts.pop(None, 0) else []
    if name in schema.categories:
        kept, rare = list(schema.categories[name]), 0
        if not set(kept) & set(cells.distinct):
            raise ColumnError(f"column {name!r} holds none of its declared categories, {kept}")
    else:
        require_one_spelling(column, cells, "categories")
        kept = sorted((str(text) for text in counts if counts[text] >= least), key=natural_order)
        rare = len(counts) - len(kept)
    names = [f"{name} = {category}" for category in kept] + [f"{name} is missing" for _ in gaps]
    indicator = cells.indices([*kept, *gaps], other=len(names) if rare else -1)
    shown = ", ".join(kept[:4]) + ", ..." * (len(kept) > 4)
    noun = "category" if len(kept) == 1 else "categories"
    reading = f"{len(kept)} {noun} ({shown})" + f"; {rare} rare, pooled" * bool(rare)
    return Encoded(reading, (*names, *[f"{name} is rare"] * bool(rare)), None, indicator)


def _least_count(public: int, rows: int) -> float:
    """How many public rows a category needs: a fair share, or the promise of many players."""
    return min(_COMMON_SHARE * public, max(_COMMON_ROWS * public / rows, _LEAST_SEEN))
