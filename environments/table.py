"""`dpbandit/Table-v0`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.environment import Drawn
from dpbandit.core.feedback.arrivals import USER
from dpbandit.core.origin import RESAMPLED, TABLE, Origin

from .tabular.arms import checked_outcome
from .tabular.base import Source, TabularEnv
from .tabular.files.formats import format_of


class TableBandit(TabularEnv):
    """One shuffled pass over a table's rows. Regret is against a row's best arm.

    Args:
        path: A file or a data frame.
        label: The column that names the right arm, which pays 1. The others pay 0.
        rewards: In place of `label`, a column of rewards for each arm.
        arms: The label's values, in the arms' order.
        bins: Cuts a numeric label: a number of equally filled bins, or the cut points.
        resample: Draw rows with replacement and count each as a new person, so any horizon runs.
        **options: Those of `TabularEnv`, which say how the file and its features are read.
    """

    def __init__(
        self,
        path: Source = None,
        label: str | int | None = None,
        *,
        rewards: Sequence[str] | None = None,
        arms: Sequence[Any] | None = None,
        bins: int | Sequence[float] | None = None,
        resample: bool = False,
        **options: Any,
    ) -> None:
        unnamed = label is None and rewards is None and isinstance(path, str | os.PathLike)
        if unnamed and (options.get("format") or format_of(Path(str(path)))) == "libsvm":
            label = "label"
        self._outcome = checked_outcome(label, rewards, arms, bins)
        self.resample = checks.flag("resample", resample)
        super().__init__(path, **options)

    def _prepare(self, horizon: int | None) -> int:
        players = len(self.table.players)
        rounds = players if horizon is None else checks.integer("horizon", horizon, least=1)
        if rounds > players and not self.resample:
            raise InputError(
                f"horizon = {rounds} is longer than the table, which has {players:,} rows to play "
                f"and {len(self.table.public):,} public ones. Drawing a row twice would break that "
                f"person's privacy; the nearest valid value is {players:,}. To simulate more "
                "people like these, pass resample = true"
            )
        note = (
            "Resampled rows are drawn with replacement and count as new people, so an agent can "
            "learn one row many times."
        )
        self.origin = Origin(
            kind=RESAMPLED if self.resample else TABLE,
            rows=players,
            baselines={"best_fixed": self.table.outcomes.best_fixed(self.table.players)},
            notes=[note] * self.resample,
        )
        return rounds

    def setup(self, rng: np.random.Generator) -> None:
        if not self.resample:
            self._order = rng.permutation(self.table.players)

    def draw(self, n: int) -> Drawn:
        if self.resample:
            rows = self.rng.choice(self.table.players, n)
        else:
            rows = self._order[self.rounds_drawn : self.rounds_drawn + n]
        rewards = self.table.outcomes.rewards(rows)
        users = None if self.resample else self.table.users
        details = {} if users is None else {USER: users[rows]}
        return self.table.features.contexts(rows), rewards, rewards, details
