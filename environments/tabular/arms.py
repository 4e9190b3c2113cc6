"""From a label or from reward columns to arms. They come from the schema and the public rows."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.problem import MAX_ARMS
from dpbandit.numerics.arrays import Floats, Ints

from .options import Columns, Schema, checked_name, checked_words
from .values.cells import (
    Flags,
    matches,
    natural_order,
    refuse,
    require_one_spelling,
    text_of,
    words,
)
from .values.quantities import numbers
from .values.refusals import Refusals

_TRUTH = {"true": "1", "false": "0"}


class Arms(NamedTuple):
    """Each row's right arm, with shape (rows,), or its rewards, with shape (rows, arms)."""

    names: list[str]
    outcomes: np.ndarray
    reward_bound: float = 1.0
    link: str = "logistic"

    def rewards(self, rows: Ints) -> np.ndarray:
        chosen: np.ndarray = self.outcomes[rows]
        return chosen if chosen.ndim == 2 else chosen[:, None] == np.arange(len(self.names))

    def shares(self, rows: Ints) -> Floats:
        """How often each arm is the best in some rows. Arms that tie share a row."""
        chosen = self.outcomes[rows]
        if chosen.ndim == 1:
            return np.bincount(chosen, minlength=len(self.names)) / max(len(rows), 1)
        best = chosen == chosen.max(1, keepdims=True)
        return np.asarray((best / best.sum(1, keepdims=True)).sum(0) / max(len(rows), 1))

    def best_fixed(self, rows: Ints) -> dict[str, float]:
        """The mean reward and regret of the arm that is best over some rows."""
        if self.outcomes.ndim == 1:
            best, top = self.shares(rows).max(), 1.0
        else:
            rewards = self.outcomes[rows]
            best, top = rewards.mean(0).max(), rewards.max(1).mean()
        return {"reward": float(best), "regret": float(top - best)}


@dataclasses.dataclass(frozen=True)
class Label:
    """A column that names each row's right arm, or whose bins do."""

    name: str
    arms: tuple[str, ...]
    bins: int | tuple[float, ...] | None
    has_times: ClassVar[bool] = False

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [("label", self.name)]

    def is_declared(self, schema: Schema) -> bool:
        return bool(self.arms) or isinstance(self.bins, tuple)

    def read(self, columns: Columns, schema: Schema, public: Ints, refusals: Refusals) -> Any:
        column = columns[self.name]
        with refusals.collecting():
            if self.bins is None:
                hint = "; to cut numbers, pass bins"
                return Arms(*classes(column, self.arms, schema, public, "label", hint))
            return Arms(*_bins(column, self.bins, schema, public))


@dataclasses.dataclass(frozen=True)
class RewardColumns:
    """A column of rewards for each arm."""

    names: tuple[str, ...]
    has_times: ClassVar[bool] = False

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [("rewards", name) for name in self.names]

    def is_declared(self, schema: Schema) -> bool:
        return all(name in schema.ranges for name in self.names)

    def read(self, columns: Columns, schema: Schema, public: Ints, refusals: Refusals) -> Any:
        found = {}
        for name in self.names:
            with refusals.collecting():
                found[name] = rewards_in(columns[name], schema)
        if refusals:
            return None
        rewards = np.column_stack(list(found.values()))
        bound = max(reward_bound(name, found[name], schema, public) for name in found) or 1.0
        return Arms(list(found), rewards, bound, link_of(rewards[public]))


def checked_outcome(
    label: object, rewards: object, arms: object, bins: object
) -> Label | RewardColumns:
    name, columns = checked_name("label", label), checked_words("rewards", rewards)
    names = checked_words("arms", arms)
    if (name is None) == (not columns):
        raise InputError(
            "give either label, the column that names each row's right arm, "
            "or rewards, a column for each arm"
        )
    if columns and (names or bins is not None):
        raise InputError("arms and bins go with label; the columns in rewards are the arms")
    if names and bins is not None:
        raise InputError("give arms or bins, not both")
    if len(columns) == 1 or len(names) == 1:
        raise InputError(f"{[*columns, *names]} is a single arm; a bandit needs two or more")
    return RewardColumns(columns) if name is None else Label(name, names, _checked_bins(bins))


def classes(
    column: pd.Series,
    arms: tuple[str, ...],
    schema: Schema,
    public: Ints,
    role: str,
    hint: str = "",
) -> tuple[list[str], Ints]:
    """The arms that a column names, and each row's."""
    cells = words(column, schema.notation(column.name))
    _refuse_gaps(column, cells.gaps)
    if not arms:
        require_one_spelling(column, cells, "arms")
    names = list(arms) or sorted(map(str, cells.counts(public)), key=natural_order)
    indices = cells.indices(names)
    if (indices < 0).any():
        if arms:
            refuse(column, indices < 0, f"which is not among arms = {names}")
        every = sorted(map(str, cells.distinct), key=natural_order)
        listed = len(every) <= 100
        fix = f"arms = {every}" if listed else f"all {len(every):,} {role}s in arms"
        refuse(
            column,
            indices < 0,
            f"which none of the {len(public)} public rows has, and a player's row may not add an "
            f"arm. If the {role}s are public, declare {fix}{hint}",
            **({"arms": every} if listed else {}),
        )
    if len(names) == 1:
        raise InputError(f"every row has the {role} {names[0]!r}; a bandit needs two arms or more")
    return names, indices


def rewards_in(column: pd.Series, schema: Schema) -> Floats:
    """A column of numbers with no gaps. True and false count as 1 and 0."""
    if column.dtype.kind not in "iuf":
        text = text_of(column)
        for truth, digit in _TRUTH.items():
            if (spelt := matches(text, rf"(?i)\s*{truth}\s*")).any():
                text = pc.if_else(spelt, pa.scalar(digit, text.type), text)
        read = pd.Series(pd.arrays.ArrowExtensionArray(text), column.index, name=column.name)
        read.attrs = column.attrs
        column = read
    values = numbers(column, schema.notation(column.name))
    _refuse_gaps(column, np.isnan(values))
    return values


def reward_bound(name: str, values: Floats, schema: Schema, public: Ints) -> float:
    return float(np.abs(schema.ranges.get(name, values[public])).max())


def link_of(public_rewards: Floats) -> str:
    binary = public_rewards.size and np.isin(public_rewards, (0, 1)).all()
    return "logistic" if binary else "identity"


def _bins(
    column: pd.Series, bins: int | tuple[float, ...], schema: Schema, public: Ints
) -> tuple[list[str], Ints]:
    values = rewards_in(column, schema)
    if isinstance(bins, int):
        cuts = np.quantile(values[public], np.arange(1, bins) / bins)
        if (np.diff(cuts, prepend=values[public].min()) <= 0).any():
            raise InputError(
                f"the public rows have too few different values of {column.name!r} for "
                f"bins = {bins}; ask for fewer, or list the cut points"
            )
    else:
        cuts = np.array(bins)
    ends = [f"{cut:g}" for cut in (-np.inf, *cuts, np.inf)]
    names = [f"[{low}, {high})" for low, high in itertools.pairwise(ends)]
    return names, np.searchsorted(cuts, values, "right")


def _refuse_gaps(column: pd.Series, gaps: Flags) -> None:
    if gaps.any():
        refuse(
            column,
            gaps,
            f'which counts as missing; pass unlabelled = "skip" to leave out the {gaps.sum():,} '
            "such rows, or change the option missing",
            unlabelled="skip",
        )


def _checked_bins(value: object) -> int | tuple[float, ...] | None:
    if value is None:
        return None
    if not isinstance(value, Iterable):
        return checks.integer("bins", value, least=2, most=MAX_ARMS)
    cuts = checks.finite("bins", value)
    if cuts.ndim != 1 or not cuts.size or (np.diff(cuts) <= 0).any():
        raise InputError(f"bins = {value!r} must be a number of bins, or rising cut points")
    return tuple(cuts.tolist())
