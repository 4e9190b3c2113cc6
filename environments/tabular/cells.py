"""Reading a column's cells as numbers or as words.

A cell's meaning depends on that cell alone, never on the type that its column is stored as,
because one row can change that type. A column's index holds the row numbers for messages.
"""

import contextlib
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


class Notation(NamedTuple):
    missing: tuple[str, ...]
    decimal: str | None


class Words(NamedTuple):
    """A column as places in a list of its distinct words. None stands for a missing value."""

    codes: Ints
    distinct: list[str | None]

    def among(self, rows: Ints) -> list[str | None]:
        return [self.distinct[code] for code in self.codes[rows]]

    def places(self, known: Sequence[str | None]) -> Ints:
        """Each row's place in `known`, or -1."""
        place = {name: i for i, name in enumerate(known)}
        return np.array([place.get(name, -1) for name in self.distinct], np.int64)[self.codes]

    @property
    def gaps(self) -> NDArray[np.bool_]:
        return np.equal(self.places([None]), 0)


def word(value: object) -> str:
    """A name or a category in one spelling, so that 1, 1.0 and " 1" are the same."""
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    if re.fullmatch(r"\d{4}-\d\d-\d\d 00:00:00", text):
        return text[:10]
    return text[:-2] if re.fullmatch(r"-?\d+\.0", text) else text


def words(column: pd.Series, notation: Notation) -> Words:
    if column.dtype.kind in "Mm":  # pandas would choose one format for the whole column
        column = column.astype(object).map(str, na_action="ignore")
    if column.dtype.kind == "f" and (rounded := (column.abs() >= 2**53).fillna(False)).any():
        refuse(column, rounded.to_numpy(bool), "which has lost digits as a float; store it as text")
    codes, stored = pd.factorize(column.astype("string").fillna(""))
    spelt = [None if text in notation.missing else text for text in map(word, stored.tolist())]
    place = {name: i for i, name in enumerate(dict.fromkeys(spelt))}
    return Words(np.array([place[name] for name in spelt], np.int64)[codes], list(place))


def numbers(column: pd.Series, notation: Notation, advice: str = "") -> Floats:
    """The column as floats, with NaN for missing values. Anything else is refused."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        values = _parsed(column, notation, advice)
    if np.isinf(values).any():
        refuse(column, np.isinf(values), "which is not a finite number")
    codes = [float(mark) for mark in notation.missing if re.fullmatch(_NUMBER, mark)]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _parsed(column: pd.Series, notation: Notation, advice: str) -> Floats:
    text = pa.array(column.astype("string"))
    if notation.decimal != ",":
        with contextlib.suppress(pa.ArrowInvalid):  # a column of plain numbers needs no more
            return np.asarray(pc.cast(text, pa.float64()))
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.is_in(text, pa.array(notation.missing)), None, text)
    if notation.decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    wrong = ~np.asarray(pc.match_substring_regex(text, f"^{_NUMBER}$").fill_null(True))
    if wrong.any():
        refuse(
            column,
            wrong,
            "which is not a plain number. Write numbers without units or thousands separators, "
            'and dates as numbers; pass decimal = "," for decimal commas, or list the value in '
            f"missing if it marks a gap{advice}",
        )
    return np.asarray(pc.cast(text, pa.float64()))


def refuse(column: pd.Series, wrong: NDArray[np.bool_], reason: str) -> NoReturn:
    """Raise an error about the first cell for which `wrong` holds."""
    place = int(np.argmax(wrong))
    value = column.astype("string").fillna("").iloc[place]
    raise InputError(f"row {column.index[place]} has {value!r} in column {column.name!r}, {reason}")


def sorted_words(column: pd.Series, cells: Words, rows: Ints, option: str) -> list[str]:
    """The distinct words in some rows, with numbers in numeric order."""
    spellings: dict[str, str] = {}
    for name in filter(None, cells.distinct):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            refuse(
                column,
                cells.places([name]) == 0,
                f"and another row has {other!r}; spell them alike, or list both in {option}",
            )
    return sorted(filter(None, set(cells.among(rows))), key=natural_order)


def natural_order(name: str) -> tuple[float, str]:
    return float(name) if re.fullmatch(_NUMBER, name) else np.inf, name
