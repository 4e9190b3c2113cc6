"""From a data frame to named columns without blank rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dpbandit import checks
from dpbandit.checks import InputError

from ..options import Columns, Schema
from ..values.cells import Flags, word


class Sheet(NamedTuple):
    """A table's columns. Their index holds the row numbers for messages.

    Attributes:
        nominal: The columns that the file itself declares categorical.
        sparse: Whether a column exists only because some row has a value in it.
    """

    columns: Columns
    nominal: tuple[str, ...] = ()
    sparse: bool = False


def read_frame(frame: pd.DataFrame, schema: Schema) -> Sheet:
    """A frame's index is no feature, but an option may name it."""
    mentioned = {name for _, name in schema.mentions()}
    levels = [name for name in frame.index.names if name in mentioned and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    names = range(frame.shape[1]) if schema.layout.header is False else list(frame.columns)
    return Sheet(named_columns(frame.set_axis(range(1, len(frame) + 1)), names, schema))


def named_columns(frame: pd.DataFrame, header: Sequence[object], schema: Schema) -> Columns:
    names = [word(name) for name in header]
    known = set(names)
    unknown = [(key, name) for key, name in schema.mentions() if name not in known]
    if unknown:
        raise InputError(
            "\n".join(f"{k} = {n!r} is not a column; {nearest(n, names)}" for k, n in unknown)
        )
    columns: Columns = {}
    blank = np.arange(len(frame))
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if blank.size:
            blank = blank[~_filled(column.iloc[blank])]
        if name == "" and not _filled(column).any():
            continue
        if name in columns and name not in schema.drop and (name or schema.features is None):
            raise InputError(f"two columns are named {name!r}; rename one, or list it in drop")
        column.name = name
        columns[name] = column
    if blank.size:
        kept = np.delete(np.arange(len(frame)), blank)
        return {name: column.iloc[kept] for name, column in columns.items()}
    return columns


def nearest(name: str, names: list[str]) -> str:
    """A wide table's names are too many to list."""
    hint = checks.nearest(name, names)
    return hint if len(names) <= 30 else hint.partition(" (choices")[0]


def _filled(column: pd.Series) -> Flags:
    if column.dtype.kind in "iufb":
        return column.notna().to_numpy(bool)
    return (column.astype("string").fillna("").str.strip() != "").to_numpy(bool)
