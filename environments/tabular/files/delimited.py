"""Text with a row on each line. Every cell is read as text, and rows count as in a spreadsheet."""

import contextlib
import csv
import io
import itertools
from collections.abc import Callable, Iterable
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dpbandit.checks import InputError

from ..features import require_room
from ..options import Columns, Schema
from ..values.cells import refuse, word
from .frames import Sheet, named_columns
from .header import HEADER_ROWS, find_header, no_header, require_names

Opener = Callable[[], IO[bytes]]
_SEPARATORS = "\t;|,"  # a comma comes last, since it also stands inside numbers
_SPACES = " "
_BLOCK_BYTES = 2**23


class _Start(NamedTuple):
    """Where the data starts, in rows and in lines: a quoted name may span several lines."""

    separator: str
    names: list[str]
    rows: int
    lines: int


def read_delimited(opened: Opener, schema: Schema) -> Sheet:
    with open_text(opened, schema) as text:
        start = _find_start(list(itertools.islice(text, 2 * HEADER_ROWS)), schema)
    if schema.features is None:
        require_room(len(set(start.names)) - len(schema.reserved), 0)
    frame = (_read_spaced if start.separator == _SPACES else _read_separated)(opened, start, schema)
    columns = named_columns(frame, start.names, schema)
    for column in columns.values():
        column.attrs["separator"] = start.separator
    if _has_quotes(opened):
        _refuse_open_quotes(columns, opened, start, schema)
    return Sheet(columns)


def open_text(opened: Opener, schema: Schema) -> IO[str]:
    encoding = schema.layout.encoding
    return io.TextIOWrapper(opened(), "utf-8-sig" if _is_utf8(encoding) else encoding, newline="")


def _is_utf8(encoding: str) -> bool:
    return encoding.lower().replace("-", "").replace("_", "") == "utf8"


def _find_start(lines: list[str], schema: Schema) -> _Start:
    """The header settles the separator. With no header, the first row does."""
    given, seen = schema.layout.separator, []
    for separators in [given] if given else [_SEPARATORS, _SPACES]:
        found = []
        for separator in separators:
            rows, ends = _first_rows(lines, separator)
            seen += rows[:10]
            if schema.layout.header is False:
                width = len(next(filter(any, rows), []))
                if width > 1:
                    return _Start(separator, list(map(str, range(width))), 0, 0)
            elif (index := find_header(rows, schema)) is not None:
                found.append((index, -len(rows[index]), separator, rows, ends[index]))
        if found:
            index, _, separator, rows, end = min(found)
            require_names(rows, index, schema)
            return _Start(separator, rows[index], index + 1, end)
    if schema.layout.header is False:
        raise InputError("the first row has fewer than two columns; name the separator")
    raise no_header(seen, schema)


def _first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows, and the line on which each ends."""
    if separator == _SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with contextlib.suppress(csv.Error):  # under a wrong separator, a line is one huge cell
        for row in itertools.islice(reader, HEADER_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _read_separated(opened: Opener, start: _Start, schema: Schema) -> pd.DataFrame:
    blank: list[int] = []
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.replace(start.separator, "").strip():
            ragged.append(row)
            return "error"
        blank.append(row.number - start.lines - 1)
        return "skip"

    keys = [str(position) for position in range(len(start.names))]
    options = (
        pyarrow.csv.ReadOptions(
            column_names=keys,
            skip_rows=start.lines,
            use_threads=False,
            block_size=_BLOCK_BYTES,
            encoding=schema.layout.encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=start.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged_row,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    try:
        with opened() as file:
            table = pyarrow.csv.read_csv(file, *options)
    except pa.ArrowInvalid as error:
        if ragged:
            number = ragged[0].number - start.lines + start.rows
            raise _ragged(f"row {number}, {ragged[0].text[:60]!r},", start) from None
        with open_text(opened, schema) as text:  # raises if the encoding is to blame
            if sum(1 for _ in text) > start.lines:
                raise
        raise InputError("the table has 0 rows of data; it needs at least 2") from error
    frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype)
    rows = pd.RangeIndex(len(frame) + len(blank)).delete(blank)
    return frame.set_axis(rows + start.rows + 1)


def _read_spaced(opened: Opener, start: _Start, schema: Schema) -> pd.DataFrame:
    """Runs of spaces cannot show an empty cell, so a short row is refused."""
    with open_text(opened, schema) as text:
        try:
            frame = pd.read_csv(
                text,
                sep=r"\s+",
                names=range(len(start.names) + 1),
                skiprows=start.rows,
                dtype=pd.ArrowDtype(pa.string()),
                keep_default_na=False,
                skip_blank_lines=False,
            )
        except pd.errors.ParserError as error:
            raise _ragged(f"a row ({str(error).strip()})", start) from None
    filled = (frame.fillna("") != "").to_numpy(bool)
    wrong = filled[:, -1] | (filled[:, 0] & ~filled[:, -2])
    if wrong.any():
        raise _ragged(f"row {np.argmax(wrong) + start.rows + 1}", start)
    return frame.iloc[:, :-1].set_axis(pd.RangeIndex(len(frame)) + start.rows + 1)


def _ragged(which: str, start: _Start) -> InputError:
    return InputError(
        f"{which} does not match the {'header' if start.rows else 'first row'}'s "
        f"{len(start.names)} columns; look for a note, a cut-off row, an open quote or an unquoted "
        f"{start.separator!r}"
    )


def _has_quotes(opened: Opener) -> bool:
    with opened() as file:
        return any(b'"' in block for block in iter(lambda: file.read(_BLOCK_BYTES), b""))


def _refuse_open_quotes(columns: Columns, opened: Opener, start: _Start, schema: Schema) -> None:
    """A quote that is never closed swallows the rows below it, and a space before one voids it."""
    well_formed = False
    for name, column in columns.items():
        spans = column[column.str.contains("[\r\n]").to_numpy(bool, na_value=False)].astype(str)
        if len(spans):
            if not well_formed:
                with open_text(opened, schema) as text:
                    body = itertools.islice(text, start.lines, None)
                    well_formed = _is_well_formed(body, start.separator)
            position = list(map(word, start.names)).index(name)
            wrong = np.array([_encloses_rows(cell, position, start) for cell in spans])
            if wrong.any() or not well_formed:
                refuse(spans, wrong, "where an open quote runs on into the next rows")
        spaced = column.str.contains(r'^\s+"').to_numpy(bool, na_value=False)
        if name not in schema.drop and spaced.any():
            refuse(column, spaced, "with a space before its opening quote; remove the space")


def _encloses_rows(cell: str, position: int, start: _Start) -> bool:
    """Two stray quotes in one column are well formed, but leave whole rows between them."""
    counts, full = [line.count(start.separator) for line in cell.splitlines()], len(start.names) - 1
    return sum(counts) > 2 and counts == [full - position, *[full] * (len(counts) - 2), position]


def _is_well_formed(lines: Iterable[str], separator: str) -> bool:
    try:
        for _ in csv.reader(lines, delimiter=separator, strict=True):
            pass
    except csv.Error:
        return False
    return True
