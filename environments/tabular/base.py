"""The base of the environments that play a table's rows."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from dpbandit.core.environment import BanditEnv
from dpbandit.core.problem import Problem

from .description import description
from .loading import load
from .options import Outcome, checked_schema

Source = str | os.PathLike[str] | pd.DataFrame | None


class TabularEnv(BanditEnv):
    """Reads a table and turns its rows into contexts. A subclass says where the rewards are.

    The options, the header, the number of rows and a small slice of rows are public. That slice
    is never played, and whatever is not declared is fitted on it.

    Args:
        path: A file or a data frame.
        features: The feature columns. By default, all that have no other role.
        drop: Columns to leave out.
        id_column: A column that identifies people. If one returns, rounds carry `info["user"]`.
        ranges: [low, high] by column, or one such pair for all that are not categorical.
        categories: The categories, by column.
        categorical: Columns to read as categories, whatever they look like.
        components: Contexts are this many principal components of the features.
        public_rows: The slice's size. By default 5% of the rows, from 20 to 1,000 and at most a
            third, or none if everything is declared.
        unlabelled: "refuse" or "skip" the rows that have no label or reward.
        horizon: Rounds. By default, as many as the rows allow.
        link: The link that agents are told. By default "logistic" if the public rows' rewards
            are all 0 or 1, else "identity".
        missing: The values that mark a gap, besides an empty cell; or further ones, by column.
        units: The unit or currency that a column's numbers carry, by column.
        decimal: The decimal mark, "." or ",".
        thousands: The thousands separator.
        format: "text", "parquet", "excel", "arff" or "libsvm". By default the suffix tells.
        header: False if the file has none. Columns are then named by position, from 0.
        separator: A text file's separator. By default the header tells.
        sheet: A spreadsheet's sheet. By default the first.
        encoding: A text file's encoding.

    Attributes:
        arm_names: What each arm stands for.
        feature_names: What each entry of a context stands for.
        public_rows: The indices of the public rows, among those that are not blank or skipped.
        table: The loaded table.
    """

    _outcome: Outcome  # set by a subclass before it calls this constructor

    def __init__(
        self,
        path: Source = None,
        *,
        features: Sequence[str] | None = None,
        drop: Sequence[str] | None = None,
        id_column: str | None = None,
        ranges: Mapping[str, Sequence[float]] | Sequence[float] | None = None,
        categories: Mapping[str, Sequence[Any]] | None = None,
        categorical: Sequence[str] | None = None,
        components: int | None = None,
        public_rows: int | None = None,
        unlabelled: str = "refuse",
        horizon: int | None = None,
        link: str | None = None,
        missing: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        units: Mapping[str, str] | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        format: str | None = None,
        header: bool | None = None,
        separator: str | None = None,
        sheet: str | None = None,
        encoding: str = "utf-8",
        render_mode: None = None,
    ) -> None:
        self.table = table = load(path, checked_schema(self._outcome, **locals()))
        self.arm_names: tuple[str, ...] = tuple(table.outcomes.names)
        self.feature_names = tuple(table.features.names)
        self.public_rows = table.public.copy()
        dim, bound = len(self.feature_names), table.outcomes.reward_bound
        problem = Problem(
            dim=dim,
            arms=len(self.arm_names),
            horizon=self._prepare(horizon),
            link=link or table.outcomes.link,
            reward_bound=bound,
            radius=10 * math.sqrt(dim) * bound,  # nothing is known of the weights: rarely binding
            feature_mean=table.feature_mean,
            feature_covariance=table.feature_covariance,
        )
        super().__init__(problem, low=-1, high=1, render_mode=render_mode)

    def describe(self) -> str:
        """How each column was read, the arms with their shares, and the rounds."""
        return description(self.table, self.problem, self.origin)

    def _prepare(self, horizon: int | None) -> int:
        """Get ready to draw, set `origin`, and return the horizon, given the one asked for."""
        raise NotImplementedError
