"""Who each row is, and which rows are public."""

import numpy as np
import pandas as pd

from dpbandit.checks import InputError
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Ints

from .values.cells import Flags, Notation, refuse, words


def identify(column: pd.Series, notation: Notation) -> Ints | None:
    """Each row's person, numbered in order of appearance. None if nobody appears twice."""
    people = words(column, notation)
    if None in people.distinct:
        refuse(column, people.gaps, "so that person cannot be told from the others")
    return people.codes if len(people.distinct) < len(column) else None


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


def choose_people(rows: int, count: float, users: Ints | None, option: str) -> Flags:
    """Whole people, until they have `count` rows.

    The choice depends on the number of rows and on whose they are, so every seed poses the same
    problem.
    """
    users = np.arange(rows) if users is None else users
    sizes = np.bincount(users)
    order = generator(0, option.replace("_", " ")).permutation(len(sizes))
    before = np.cumsum(sizes[order]) - sizes[order]
    chosen = np.zeros(len(sizes), bool)
    chosen[order[before < count]] = True
    if chosen[users].all():
        raise InputError(
            f"setting {count:,.0f} rows aside takes all {np.count_nonzero(sizes):,} people; "
            f"lower {option}"
        )
    return chosen[users]
