"""Columns of quantities: telling them from categories, and reading them or saying how to."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dpbandit.checks import as_toml
from dpbandit.numerics.arrays import Floats

from .cells import Flags, Notation, matches, parse, refuse, text_of, words

_DIGITS = r"(\d|[.,]\d)([\d.,'\u2019 ]*\d)?([eE][+-]?\d+)?"
_PREFIX = r"[^\w<>=]{0,3}|[A-Z]{1,3}[^\w\s<>=.-] ?|[A-Z]{3} |(Rs|Rp|Fr|kr)\.? ?"
_SUFFIX = r"(?!(st|nd|rd|th)\b)[^\d+]{0,24}|[^\d+]*/[^\d+]+[23]| ?[ck]?m[23]"
_DATE = r"\d+[-/.:]\d+[-/.:]\d+.*|\d+:\d\d.*|\d+[- ]\w{3,9}[- ]\d+|\w{3,9}\.? \d+, \d{4}"
_QUANTITY = re.compile(f"({_PREFIX}){_DIGITS}({_SUFFIX})|{_DATE}")
_GROUPED = r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*"
_MOST_MARKS = 5  # more words than this in a column are not all marks for gaps
_SEPARATORS: list[dict[str, str]] = [  # thousands first: 2,749 beside 321 is seldom 2.749
    {},
    *({"thousands": mark} for mark in ",' \u2019"),
    {"decimal": ","},
    *({"decimal": ",", "thousands": mark} for mark in ". "),
]


def are_quantities(counts: dict[str | None, int]) -> bool:
    """Whether words with these counts are mostly numbers, perhaps with units, or dates.

    Most of the cells will do, or most of the distinct words, since one mark for gaps can outnumber
    all the values.
    """
    filled = {text: count for text, count in counts.items() if text}
    found = [count for text, count in filled.items() if _QUANTITY.fullmatch(text)]
    return bool(found) and (2 * sum(found) >= sum(filled.values()) or 2 * len(found) > len(filled))


def numbers(column: pd.Series, notation: Notation, *, feature: bool = False) -> Floats:
    """The column as floats, with NaN for gaps. Anything else is refused, with advice."""
    values, wrong = parse(column, notation)
    if np.isinf(values).any():
        refuse(column, np.isinf(values), "which is not a finite number")
    if wrong.any():
        _refuse_with_advice(column, wrong, notation, feature)
    if notation.decimal is None and notation.thousands is None:
        _refuse_ambiguous_points(column, values)
    return values


def _refuse_with_advice(column: pd.Series, wrong: Flags, notation: Notation, feature: bool) -> None:
    """Advice is tried on the column before it is given."""
    name = str(column.name)
    otherwise = ", or list the column in categorical or drop" if feature else ""
    distinct = column.astype("string").drop_duplicates()
    for fix, changed in _candidates(distinct, notation):
        if not parse(distinct, changed)[1].any():
            advice = f"pass {as_toml(fix, ' and ')}"
            if "missing" in fix:
                advice += " if that marks a gap"
            if fix.get("decimal") == ",":
                advice += " for decimal commas"
            elif fix.get("thousands") == "," and not parse(distinct, _commas(changed))[1].any():
                advice += ' (or decimal = "," if these are decimal commas)'
            refuse(column, wrong, f"which is not a plain number; {advice}{otherwise}", **fix)
    refuse(
        column,
        wrong,
        "which is not a plain number, and no option reads the whole column; write its values, "
        f"dates too, as numbers in one unit{otherwise}",
        **({"drop": [name]} if feature else {}),
    )


def _candidates(column: pd.Series, notation: Notation) -> Iterator[tuple[dict[str, Any], Notation]]:
    """Options that might read the column, each with the notation that it gives."""
    name = str(column.name)
    unread = list(filter(None, words(column[parse(column, notation)[1]], notation).distinct))
    marks = [text for text in unread if text[0] == "#" or not re.search(r"\d", text)]
    rests = (re.sub(f"[+-]?{_DIGITS}", "", text, count=1) for text in {*unread} - {*marks})
    units = {rest.lstrip("+-").strip() for rest in rests} - {""}
    fix: dict[str, Any] = {}
    if 0 < len(marks) <= _MOST_MARKS:
        fix["missing"] = {name: marks}
        notation = notation._replace(missing=(*notation.missing, *marks))
    if len(units) == 1 and not re.search(r"^[-/:]|\d\d", unit := units.pop()):
        fix["units"] = {name: unit}
        notation = notation._replace(unit=unit)
    for separators in _SEPARATORS:
        changed = notation._replace(**separators)  # type: ignore[arg-type]
        agrees = notation.decimal in (None, changed.decimal)
        if agrees and changed.thousands != (changed.decimal or "."):
            yield fix | separators, changed


def _commas(notation: Notation) -> Notation:
    return notation._replace(decimal=",", thousands=None)


def _refuse_ambiguous_points(column: pd.Series, values: Floats) -> None:
    """2.749 may be 2749 if every point stands as a thousands separator would, and whole numbers
    have none. Semicolons between the columns are reason enough for doubt."""
    if column.dtype.kind in "iufb" or (np.abs(values) >= 1000).any():
        return
    text = text_of(column)
    pointed = np.asarray(pc.match_substring(text, ".").fill_null(False)) & ~np.isnan(values)
    doubtful = (~pointed & ~np.isnan(values)).any() or column.attrs.get("separator") == ";"
    if doubtful and pointed.any():
        grouped = matches(text, _GROUPED)
        if grouped.any() and (grouped == pointed).all():
            refuse(
                column,
                grouped,
                'where the point could separate thousands; pass thousands = "." if it does, '
                'and decimal = "." if not',
                thousands=".",
            )
