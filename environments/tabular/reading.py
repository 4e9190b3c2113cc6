"""From a CSV file, a Parquet file or a data frame to named columns without blank rows."""

import csv
import io
import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dpbandit import checks
from dpbandit.checks import InputError

from .cells import refuse, word
from .options import Schema

_SEPARATORS = ",;\t|"
_HEADER_LINES = 100  # how far down the header may stand


def read_file(path: Path, schema: Schema, encoding: str) -> pd.DataFrame:
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return read_frame(pd.read_parquet(path), schema)
        return _read_csv(path.read_text(encoding), schema)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text ({error}); save it as CSV in UTF-8, "
            'or pass its encoding, such as encoding = "cp1252" or "utf-16"'
        ) from None
    except (OSError, LookupError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_frame(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """A frame's index is no feature, but an option may name it."""
    mentioned = {name for _, name in schema.mentions()}
    levels = [name for name in frame.index.names if name in mentioned and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    return _tidy(frame.set_axis(range(1, len(frame) + 1)), schema)


def _read_csv(text: str, schema: Schema) -> pd.DataFrame:
    """Every cell as text. Rows are numbered as in a spreadsheet."""
    data = io.BytesIO(text.removeprefix("\ufeff").encode())
    above, separator, names = _header(data, schema)
    blank: list[int] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.replace(separator, "").strip():
            return "error"
        blank.append(row.number - 1)
        return "skip"

    places = [str(place) for place in range(len(names))]
    body = data.read() or b"\n"
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False, block_size=2**25),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        raise InputError(
            f"a row does not match the header's {len(names)} columns; look for a note, a cut-off "
            f"row or an unquoted {separator!r} (rows count from below the header): {error}"
        ) from None
    frame: pd.DataFrame = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    rows = np.delete(np.arange(len(frame) + len(blank)), blank) + above + 2
    frame = _tidy(frame.set_axis(names, axis=1).set_axis(rows), schema)
    if b'"' in body:
        _refuse_open_quotes(frame, separator, schema)
    if separator == ";" and schema.notation.decimal is None:
        _refuse_ambiguous_points(frame, schema)
    return frame


def _header(data: io.BytesIO, schema: Schema) -> tuple[int, str, list[str]]:
    """Read up to the first line that names the outcome: (lines above it, separator, names)."""
    wanted, first_rows = schema.outcomes[0], []
    for above, line in enumerate(itertools.islice(data, _HEADER_LINES)):
        for separator in _SEPARATORS:
            cells = csv.reader([line.decode()], delimiter=separator, skipinitialspace=True)
            names = [word(cell) for cell in next(cells)]
            if wanted in names and sum(map(bool, names)) > 1:
                return above, separator, names
            first_rows.append(names)
    names = max(first_rows, key=len, default=[])
    raise InputError(
        f"no header with the column {wanted!r} and others, separated by commas, semicolons, tabs "
        f"or bars, is in the first {_HEADER_LINES} lines; {_nearest(wanted, names)}"
    )


def _tidy(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    names = [word(name) for name in frame.columns]
    for key, name in schema.mentions():
        if name not in names:
            raise InputError(f"{key} = {name!r} is not a column; {_nearest(name, names)}")
    frame = frame.set_axis(names, axis=1)
    repeated = [name for name in frame.columns[frame.columns.duplicated()] if name]
    if repeated:
        raise InputError(f"two columns are named {repeated[0]!r}; rename one")

    blank = np.arange(len(frame))
    for _, column in frame.items():
        if (
            column.name == ""
            and not (schema.features or "" in schema.drop)
            and _filled(column).any()
        ):
            refuse(column, _filled(column), 'which has no name; name it, or pass drop = [""]')
        if blank.size:
            blank = blank[~_filled(column.iloc[blank])]
    frame = frame.drop(columns="") if "" in names else frame
    return frame.drop(index=frame.index[blank]) if blank.size else frame


def _filled(column: pd.Series) -> np.ndarray:
    return (column.astype("string").fillna("").str.strip() != "").to_numpy(bool)


def _refuse_open_quotes(frame: pd.DataFrame, separator: str, schema: Schema) -> None:
    """A quote that is never closed swallows the rows below it, and a space before one voids it."""
    for name, column in frame.items():
        wrong = column.str.contains("\n", regex=False).to_numpy(bool, copy=True)
        wrong[wrong] = column[wrong].str.count(f"[{separator}]") >= frame.shape[1] - 1
        if wrong.any():
            refuse(column.str[:40], wrong, "where an open quote runs on into the next rows")
        if name not in schema.drop and (wrong := column.str.match(r'\s+"').to_numpy(bool)).any():
            refuse(column, wrong, "with a space before its opening quote; remove the space")


def _refuse_ambiguous_points(frame: pd.DataFrame, schema: Schema) -> None:
    """Where semicolons separate the columns, 1.234 often means 1234."""
    for name, column in frame.items():
        if name in (*schema.drop, schema.id_column):
            continue
        grouped = column.str.fullmatch(r"\s*-?[1-9]\d{0,2}\.\d{3}\s*").to_numpy(bool)
        if grouped.any() and grouped.sum() == column.str.contains(".", regex=False).sum():
            refuse(
                column,
                grouped,
                'where the point could separate thousands; remove it, or pass decimal = "."',
            )


def _nearest(name: str, names: list[str]) -> str:
    """A wide table's names are too many to list."""
    hint = checks.nearest(name, names)
    return hint if len(names) <= 30 else hint.partition(" (choices")[0]
