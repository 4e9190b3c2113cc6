"""From a label or from reward columns to arms. They come from the schema and the public rows."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints

from .cells import natural_order, numbers, refuse, sorted_words, words
from .options import Schema

_GAP = "which counts as missing; remove such rows, or change the option missing"


class Arms(NamedTuple):
    names: list[str]
    rewards: np.ndarray  # (rows, arms)
    reward_bound: float


def are_declared(schema: Schema) -> bool:
    """Whether the arms and the rewards' bound are known without public rows."""
    if schema.label is None:
        return all(name in schema.ranges for name in schema.rewards)
    return bool(schema.arms) or isinstance(schema.bins, tuple)


def find_arms(frame: pd.DataFrame, schema: Schema, public: Ints) -> Arms:
    if schema.label is None:
        return _reward_columns(frame, schema, public)
    split = _classes if schema.bins is None else _bins
    names, right = split(frame[schema.label], schema, public)
    checks.require_memory("the table", len(right) * len(names))
    return Arms(names, right[:, None] == np.arange(len(names)), 1.0)


def _classes(column: pd.Series, schema: Schema, public: Ints) -> tuple[list[str], Ints]:
    cells = words(column, schema.notation)
    if None in cells.distinct:
        refuse(column, cells.gaps, _GAP)
    names = list(schema.arms) or sorted_words(column, cells, public, "arms")
    right = cells.places(names)
    if (right < 0).any():
        if schema.arms:
            refuse(column, right < 0, f"which is not among arms = {names}")
        every = sorted(map(str, cells.distinct), key=natural_order)
        fix = f"arms = {every}" if len(every) <= 30 else f"all {len(every):,} labels in arms"
        refuse(
            column,
            right < 0,
            f"a label that none of the {len(public)} public rows has, and a player's row may not "
            f"add an arm. If the labels are public, declare {fix}; to cut numbers, pass bins",
        )
    if len(names) == 1:
        raise InputError(f"every row has the label {names[0]!r}; a bandit needs two arms or more")
    return names, right


def _bins(column: pd.Series, schema: Schema, public: Ints) -> tuple[list[str], Ints]:
    values = _complete(column, schema)
    if isinstance(schema.bins, int):
        cuts = np.quantile(values[public], np.arange(1, schema.bins) / schema.bins)
        if (np.diff(cuts, prepend=values[public].min()) <= 0).any():
            raise InputError(
                f"the public rows have too few different values of {column.name!r} for "
                f"bins = {schema.bins}; ask for fewer, or list the cut points"
            )
    else:
        cuts = np.array(schema.bins)
    ends = [f"{cut:g}" for cut in (-np.inf, *cuts, np.inf)]
    names = [f"[{low}, {high})" for low, high in itertools.pairwise(ends)]
    return names, np.searchsorted(cuts, values, "right")


def _reward_columns(frame: pd.DataFrame, schema: Schema, public: Ints) -> Arms:
    columns = {name: _complete(frame[name], schema) for name in schema.rewards}
    bound = max(
        np.abs(schema.ranges.get(name, values[public])).max() for name, values in columns.items()
    )
    return Arms(list(columns), np.column_stack(list(columns.values())), float(bound) or 1.0)


def _complete(column: pd.Series, schema: Schema) -> Floats:
    values = numbers(column, schema.notation)
    if np.isnan(values).any():
        refuse(column, np.isnan(values), _GAP)
    return values
