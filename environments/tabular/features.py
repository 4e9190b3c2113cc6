"""From feature columns to contexts in [-1, 1].

A column's kind, scale and categories come from the schema and the public rows. The other rows
are each encoded on their own: one of them can get the table refused, but can change nothing else.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints

from .cells import numbers, sorted_words, words
from .options import Range, Schema

Feature = tuple[str, NDArray[np.float32] | NDArray[np.bool_]]

# Also numbers with separators, signs or units, dates and times: as categories they would be
# misread, and as numbers they are refused.
_QUANTITY = re.compile(
    r"([^\w<>=]{0,3}|[A-Z]{3} )\d[\d.,'\u2019 ]*([eE][+-]?\d+|[^\w+]{1,2}| [^\d ]{1,5}|[a-z]{1,2})?"
    r"|\d+[-/.:]\d+[-/.:]\d+.*|\d+:\d\d.*|\d+[- ]\w{3,9}[- ]\d+|\w{3,9}\.? \d+, \d{4}"
)
_MOST_DISTINCT = 0.9  # a greater share of distinct words means names or free text


def feature_columns(frame: pd.DataFrame, schema: Schema) -> list[str]:
    reserved = schema.reserved
    names = list(schema.features) or [name for name in frame.columns if name not in reserved]
    if not names:
        raise InputError("the table has no feature columns")
    return names


def is_declared(name: str, schema: Schema) -> bool:
    """Whether a column can be encoded without public rows."""
    if name in schema.categories or name in schema.ranges:
        return True
    return schema.common_range is not None and name not in schema.categorical


def encode(
    frame: pd.DataFrame, schema: Schema, public: Ints
) -> tuple[list[str], NDArray[np.float32]]:
    """The features' names, and every row's context."""
    features: list[Feature] = []
    for name in feature_columns(frame, schema):
        features += _encoded(frame[name], schema, public)
        if len(features) * len(frame) > 2**27:
            checks.require_memory("the table", 8 * len(features) * len(frame))
    features.append(("constant", np.ones(len(frame), bool)))
    contexts = np.empty((len(frame), len(features)), np.float32)
    for start in range(0, len(features), 64):  # a band at a time stays in the cache
        band = [values for _, values in features[start : start + 64]]
        contexts[:, start : start + 64] = np.array(band).T
    return [name for name, _ in features], contexts


def _encoded(column: pd.Series, schema: Schema, public: Ints) -> Iterator[Feature]:
    name = str(column.name)
    if name in schema.categories or name in schema.categorical:
        return _one_hot(column, schema, public)
    if is_declared(name, schema):
        return _scaled(column, schema, public)
    sample = column.iloc[public]
    if sample.dtype.kind in "iuf" and not np.isnan(numbers(sample, schema.notation)).all():
        return _scaled(column, schema, public)
    cells = words(sample, schema.notation)
    counts = {
        text: n for text, n in zip(cells.distinct, np.bincount(cells.codes), strict=True) if text
    }
    if not counts:
        return _presence(column, schema)
    filled = sum(counts.values())
    if 2 * sum(n for text, n in counts.items() if _QUANTITY.fullmatch(text)) >= filled:
        return _scaled(column, schema, public)
    if filled >= 20 and len(counts) > _MOST_DISTINCT * filled:
        raise InputError(
            f"column {name!r} has {len(counts)} different values in {filled} public rows, as names "
            "or free text would; list it in drop, id_column or categorical"
        )
    return _one_hot(column, schema, public)


def _scaled(column: pd.Series, schema: Schema, public: Ints) -> Iterator[Feature]:
    name = str(column.name)
    values = numbers(column, schema.notation, "; or list the column in categorical or drop")
    gaps = np.isnan(values)
    declared = schema.ranges.get(name, schema.common_range)
    centre, reach = _middle(declared) if declared else _fitted(values[public])
    with np.errstate(over="ignore"):
        scaled = np.clip((values - centre) / reach, -1, 1).astype(np.float32)
    scaled[gaps] = 0
    yield name, scaled
    if gaps[public].any():
        yield f"{name} is missing", gaps


def _middle(ends: Range) -> tuple[float, float]:
    low, high = ends
    return low / 2 + high / 2, high / 2 - low / 2


def _fitted(sample: Floats) -> tuple[float, float]:
    """The mean, and the greatest distance from it; 1 if the sample is constant."""
    sample = sample[~np.isnan(sample)]
    low, high = (float(sample.min()), float(sample.max())) if sample.size else (0.0, 0.0)
    if low == high:
        return low, 1.0
    centre = float(np.sum(sample / len(sample)))
    return centre, min(max(high - centre, centre - low), np.finfo(float).max)


def _one_hot(column: pd.Series, schema: Schema, public: Ints) -> Iterator[Feature]:
    """A value outside the known categories sets none of the features."""
    name = str(column.name)
    cells = words(column, schema.notation)
    known: list[str | None] = [
        *(schema.categories.get(name) or sorted_words(column, cells, public, "categories"))
    ]
    if name in schema.categories and not set(known) & set(cells.distinct):
        raise InputError(f"column {name!r} holds none of its declared categories, {known}")
    if None in cells.among(public):
        known.append(None)
    checks.require_memory("the table", 5 * len(known) * len(column))
    places = cells.places(known)
    for place, category in enumerate(known):
        yield f"{name} is missing" if category is None else f"{name} = {category}", places == place


def _presence(column: pd.Series, schema: Schema) -> Iterator[Feature]:
    """A column that is empty in the public rows has no known kind, so only its gaps are used."""
    yield f"{column.name} is missing", words(column, schema.notation).gaps
