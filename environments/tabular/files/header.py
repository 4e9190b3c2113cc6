"""Finding the header among the first rows of a text file or a spreadsheet."""

import re
from collections.abc import Sequence

from dpbandit.checks import InputError

from ..options import Schema
from ..values.cells import NUMBER, word
from .frames import nearest

HEADER_ROWS = 100  # how far down the header may stand
Rows = Sequence[Sequence[object]]
_NO_HEADER = "If the file has no header, pass header = false and name columns by position, from 0"


def find_header(rows: Rows, schema: Schema) -> int | None:
    """The first row that names the outcome among others."""
    for index, row in enumerate(rows):
        names = [word(cell) for cell in row]
        if schema.outcomes[0] in names and sum(map(bool, names)) > 1:
            return index
    return None


def no_header(rows: Rows, schema: Schema) -> InputError:
    wanted, names = schema.outcomes[0], [word(cell) for cell in max(rows, key=len, default=[])]
    return InputError(
        f"no header with the column {wanted!r} and others is in the first {HEADER_ROWS} rows; "
        f"{nearest(wanted, names)}. {_NO_HEADER}"
    )


def require_names(rows: Rows, index: int, schema: Schema) -> None:
    """Refuse a row of data that happens to hold the outcome's name, unless `header` is true."""
    if schema.layout.header:
        return
    wanted, names = schema.outcomes[0], [word(cell) for cell in rows[index]]
    others = [row for i, row in enumerate(rows) if i != index and len(row) == len(names)]

    def recurs(position: int) -> bool:
        return any(word(row[position]) == names[position] for row in others)

    numeric = [name for name in names if re.fullmatch(NUMBER, name)]
    if wanted in numeric:
        doubtful = numeric != list(map(str, range(len(numeric)))) or len(numeric) == 1
        doubtful &= 2 * len(numeric) > len(names) or recurs(names.index(wanted)) or index > 0
    else:
        alike = sum(name in numeric or recurs(i) for i, name in enumerate(names[:100]) if name)
        doubtful = recurs(names.index(wanted)) and alike > max(1, min(len(names), 100) / 2)
        doubtful &= not any(list(map(word, row)) == names for row in others) or index > 0
    if doubtful:
        raise InputError(
            f"row {index + 1} holds {wanted!r} but looks like data, not a header. {_NO_HEADER}; "
            "if that row is the header, pass header = true"
        )
