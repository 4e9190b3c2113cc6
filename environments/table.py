"""`dpbandit/Table-v0`."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.environment import BanditEnv
from dpbandit.core.problem import Problem

from .tabular.loading import load
from .tabular.options import checked_schema


class TableBandit(BanditEnv):
    """One shuffled pass over a table's rows, each a person. Regret is against a row's best arm.

    The options, the header, the number of rows and a small slice of rows are public. That slice
    is never played, and whatever is not declared is fitted on it.

    Args:
        path: A CSV file, a Parquet file or a data frame.
        label: The column that names the right arm, which pays 1. The others pay 0.
        rewards: In place of `label`, a column of rewards for each arm.
        arms: The label's values, in the arms' order.
        bins: Cuts a numeric label: a number of equally filled bins, or the cut points.
        features: The feature columns. By default, all that have no other role.
        drop: Columns to leave out.
        id_column: A column that identifies people. A repeated person is refused.
        ranges: [low, high] by column, or one such pair for all that are not categorical.
        categories: The categories, by column.
        categorical: Columns to read as categories, whatever they look like.
        public_rows: The slice's size. By default 5% of the rows, from 20 to 1,000 and at most a
            third, or none if everything is declared.
        horizon: Rounds. By default, and at most, the number of rows outside the slice.
        link: The link that agents are told. By default "logistic" for a label, else "identity".
        missing: The values that mark a gap, besides an empty cell.
        decimal: The decimal mark, "." or ",".
        encoding: A CSV file's encoding.

    Attributes:
        arm_names: What each arm stands for.
        feature_names: What each entry of a context stands for.
        public_rows: The places of the public rows, from 0, among the rows that are not blank.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | pd.DataFrame | None = None,
        label: str | int | None = None,
        *,
        rewards: Sequence[str] | None = None,
        arms: Sequence[Any] | None = None,
        bins: int | Sequence[float] | None = None,
        features: Sequence[str] | None = None,
        drop: Sequence[str] | None = None,
        id_column: str | None = None,
        ranges: Mapping[str, Sequence[float]] | Sequence[float] | None = None,
        categories: Mapping[str, Sequence[Any]] | None = None,
        categorical: Sequence[str] | None = None,
        public_rows: int | None = None,
        horizon: int | None = None,
        link: str | None = None,
        missing: Sequence[Any] | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        schema = checked_schema(
            label=label,
            rewards=rewards,
            arms=arms,
            bins=bins,
            features=features,
            drop=drop,
            id_column=id_column,
            ranges=ranges,
            categories=categories,
            categorical=categorical,
            public_rows=public_rows,
            missing=missing,
            decimal=decimal,
        )
        self._table = table = load(path, schema, str(encoding))
        self.arm_names = tuple(table.arms.names)
        self.feature_names = tuple(table.feature_names)
        self.public_rows = table.public.copy()

        players, dim, bound = len(table.players), len(self.feature_names), table.arms.reward_bound
        rounds = players if horizon is None else checks.integer("horizon", horizon, least=1)
        if rounds > players:
            raise InputError(
                f"horizon = {rounds} is longer than the table, which has {players:,} rows to play "
                f"and {len(table.public):,} public ones. Drawing a row twice would break that "
                f"person's privacy; the nearest valid value is {players:,}"
            )
        problem = Problem(
            dim=dim,
            arms=len(self.arm_names),
            horizon=rounds,
            link=link or ("identity" if schema.rewards else "logistic"),
            reward_bound=bound,
            radius=10 * math.sqrt(dim) * bound,  # nothing is known of the weights: rarely binding
        )
        super().__init__(problem, low=-1, high=1)

    def setup(self, rng: np.random.Generator) -> None:
        self._order = rng.permutation(self._table.players)

    def draw(self, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = self._order[self.rounds_drawn : self.rounds_drawn + n]
        rewards = self._table.arms.rewards[rows]
        return self._table.contexts[rows], rewards, rewards
