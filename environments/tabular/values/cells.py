"""Reading a column's cells as numbers or as words.

A cell's meaning depends on that cell alone, never on the type that its column is stored as,
because one row can change that type. A column's index holds the row numbers for messages.
"""

import contextlib
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints

MISSING = ("NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "?")
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_TEXT = pd.ArrowDtype(pa.string())
Flags = NDArray[np.bool_]


class Notation(NamedTuple):
    """How one column writes its gaps and its numbers."""

    missing: tuple[str, ...]
    decimal: str | None = None
    thousands: str | None = None
    unit: str | None = None


class ColumnError(InputError):
    """A column that needs a decision.

    Attributes:
        fix: The options that settle it, to be added to those given.
    """

    def __init__(self, message: str, fix: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.fix = fix or {}


class Words(NamedTuple):
    """A column as indices into a list of its distinct words. None stands for a missing value."""

    codes: Ints
    distinct: list[str | None]

    def counts(self, rows: Ints | slice = slice(None)) -> dict[str | None, int]:
        """How often each word occurs in some rows, if it does."""
        counts = np.bincount(self.codes[rows])
        return {self.distinct[code]: int(counts[code]) for code in np.flatnonzero(counts)}

    def indices(self, known: Sequence[str | None], other: int = -1) -> Ints:
        """Each row's index in `known`, or `other`."""
        index = {name: i for i, name in enumerate(known)}
        return np.array([index.get(name, other) for name in self.distinct], np.int64)[self.codes]

    @property
    def gaps(self) -> Flags:
        return np.equal(self.indices([None]), 0)


def word(value: object) -> str:
    """A name or a category in one spelling, so that 1, 1.00 and " 1" are the same."""
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    if re.fullmatch(r"\d{4}-\d\d-\d\d 00:00:00", text):
        return text[:10]
    return text.partition(".")[0] if re.fullmatch(r"-?\d+\.0+", text) else text


def words(column: pd.Series, notation: Notation) -> Words:
    if column.dtype.kind in "Mm":  # pandas would choose one format for the whole column
        column = column.astype(object).map(str, na_action="ignore")
    if column.dtype.kind == "f" and (rounded := (column.abs() >= 2**53).fillna(False)).any():
        refuse(column, rounded.to_numpy(bool), "which has lost digits as a float; store it as text")
    if column.dtype.kind not in "iuf" and column.dtype != _TEXT:
        column = column.astype("string")
    codes, stored = pd.factorize(column, use_na_sentinel=False)
    texts = map(word, stored.astype("string").fillna("").tolist())
    missing = set(notation.missing)
    spelt = [None if text in missing else text for text in texts]
    index = {name: i for i, name in enumerate(dict.fromkeys(spelt))}
    return Words(np.array([index[name] for name in spelt], np.int64)[codes], list(index))


def parse(column: pd.Series, notation: Notation) -> tuple[Floats, Flags]:
    """The column as floats, with NaN for gaps, and which cells are neither numbers nor gaps."""
    if column.dtype.kind in "iuf":
        values, wrong = column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
    else:
        values, wrong = _parse_text(text_of(column), notation)
    if codes := [float(mark) for mark in notation.missing if re.fullmatch(NUMBER, mark)]:
        values = np.where(np.isin(values, codes), np.nan, values)
    return values, wrong | np.isinf(values)


def text_of(column: pd.Series) -> Any:
    """The cells as an Arrow array of strings."""
    return pa.array(column if column.dtype == _TEXT else column.astype("string"))


def matches(text: Any, pattern: str) -> Flags:
    """Which strings match a pattern in full."""
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False))


def _parse_text(text: Any, notation: Notation) -> tuple[Floats, Flags]:
    _, decimal, thousands, unit = notation
    if decimal != "," and not thousands and not unit:
        with contextlib.suppress(pa.ArrowInvalid):  # a column of plain numbers needs no more
            return np.asarray(pc.cast(text, pa.float64())), np.zeros(len(text), bool)
    text = pc.replace_substring_regex(text.fill_null(""), r"[\s\p{Zs}]+", " ")
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "\u2212", "-")
    gaps = np.asarray(pc.is_in(text, pa.array(notation.missing))) | matches(text, "[+-]?(?i:nan)")
    valid = np.ones(len(text), bool)
    if unit:  # every cell must carry it: beside 45K, a bare 900 is on another scale
        valid = matches(text, rf"[+-]?\Q{unit}\E.*|.*\Q{unit}\E|0")
        text = pc.replace_substring_regex(text, rf" ?\Q{unit}\E ?", "", max_replacements=1)
    if thousands:
        grouped = rf"[+-]?[1-9]\d{{0,2}}(\Q{thousands}\E\d{{3}})+(\Q{decimal or '.'}\E\d*)?"
        valid &= matches(text, grouped) | ~np.asarray(pc.match_substring(text, thousands))
        text = pc.replace_substring(text, thousands, "")
    if decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    valid &= matches(text, NUMBER) & ~gaps
    return np.asarray(pc.cast(pc.if_else(valid, text, None), pa.float64())), ~(valid | gaps)


def refuse(column: pd.Series, wrong: Flags, reason: str, **fix: Any) -> NoReturn:
    """Raise an error about the first cell for which `wrong` holds."""
    first = int(np.argmax(wrong))
    value = column.iloc[[first]].astype("string").fillna("").iloc[0]
    where = f"row {column.index[first]} has {value[:60]!r} in column {column.name!r}"
    raise ColumnError(f"{where}, {reason}", fix)


def require_one_spelling(column: pd.Series, cells: Words, option: str) -> None:
    spellings: dict[str, str] = {}
    for name in filter(None, cells.distinct):
        if (other := spellings.setdefault(_loosely(name), name)) != name:
            refuse(
                column,
                cells.indices([name]) == 0,
                f"and another row has {other!r}; spell them alike, or list both in {option}",
            )


def _loosely(name: str) -> str:
    """A word without its case, its letters' width, hidden characters and a closing full stop."""
    shown = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name)))
    return shown.casefold().removesuffix(".") or name


def natural_order(name: str) -> tuple[float, str]:
    """A key that sorts numbers by value, before other words."""
    return float(name) if re.fullmatch(NUMBER, name) else np.inf, name
