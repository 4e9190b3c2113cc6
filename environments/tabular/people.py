"""Who each row is, and which rows are public."""

import numpy as np
import pandas as pd

from dpbandit.checks import InputError
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Ints

from .cells import Flags, Notation, refuse, words


def identify(column: pd.Series, notation: Notation) -> Ints | None:
    """Each row's person, numbered in order of appearance. None if nobody appears twice."""
    people = words(column, notation)
    if None in people.distinct:
        refuse(column, people.gaps, "so that person cannot be told from the others")
    repeats = pd.Index(people.codes).duplicated()
    if repeats.any():
        first = column.index[people.codes == people.codes[repeats][0]][0]
        refuse(
            column,
            repeats,
            f"a repeat of row {first}; privacy covers a person who appears once, so keep one row",
        )
    return None


def public_count(rows: int, asked: int | None, to_fit: list[str]) -> int:
    """How many rows to set aside, given what must be fitted on them."""
    if asked is None:
        return min(max(rows // 20, 20), 1000, max(rows // 3, 1)) if to_fit else 0
    if asked >= rows:
        raise InputError(f"public_rows = {asked} leaves none of {rows} rows to play")
    if asked == 0 and to_fit:
        raise InputError(
            f"public_rows = 0 leaves nothing to fit {to_fit[0]} on; "
            "declare each column in ranges, categories, arms or bins"
        )
    return asked


def choose_public(rows: int, count: int, users: Ints | None) -> Flags:
    """Whole people, until they have `count` rows.

    The choice depends on the number of rows and on whose they are, so every seed poses the same
    problem.
    """
    users = np.arange(rows) if users is None else users
    sizes = np.bincount(users)
    order = generator(0, "public rows").permutation(len(sizes))
    before = np.cumsum(sizes[order]) - sizes[order]
    chosen = np.zeros(len(sizes), bool)
    chosen[order[before < count]] = True
    if chosen.all():
        raise InputError(
            f"{count} public rows take up all {len(sizes)} people in id_column; lower public_rows"
        )
    return chosen[users]
