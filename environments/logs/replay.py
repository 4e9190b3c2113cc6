"""Replay by rejection sampling (Li, Chu, Langford and Wang 2011).

A row counts if the agent picks the logged arm and a uniform draw is below floor / propensity.
Whatever the context and the agent's choice, that happens with probability `floor`, so the rounds
that count are a true sample of live play.
"""

import math

import numpy as np
from scipy.special import ndtri

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.environment import GROUP, GROUPS, LOGGED_ARM, Drawn
from dpbandit.core.feedback.arrivals import USER
from dpbandit.core.origin import REPLAY, Origin
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Ints

from ..tabular.loading import Table
from .decisions import Logged
from .evaluation import best_fixed_arm, mean_with_margin

LEAST_ROUNDS = 20
_DEVIATIONS = -ndtri(1e-6)  # one run in a million accepts fewer rows than `Replay.rounds`
_ROUNDING = 0.02  # of propensities, as in 0.33


class Replay:
    """Some rows of a log, shuffled for each run.

    Attributes:
        floor: A lower bound on the propensities.
        rounds: The rounds that a run can count on. It does not depend on which rows it accepts.
    """

    def __init__(self, table: Table, rows: Ints, floor: float | None) -> None:
        self._table, self._rows = table, rows
        self._log: Logged = table.outcomes
        least, even = float(self._log.propensities.min()), 1 / len(self._log.names)
        self.floor = min(least, even)
        if floor is not None:
            self.floor = checks.number("floor", floor, above=0, most=even)
            if self.floor > least:
                raise InputError(
                    f"floor = {floor} is above the propensity of {self._log.rarest}, {least:g}"
                )
        # All of a person's rows may have been given one action, as in most A/B tests.
        squares = len(rows) if table.users is None else (np.bincount(table.users[rows]) ** 2).sum()
        self._expected = len(rows) * self.floor
        self._margin = _DEVIATIONS * math.sqrt(squares * self.floor * (1 - self.floor))
        self.rounds = max(0, math.floor(self._expected - self._margin))
        self._require_fitting_propensities()
        groups = generator(0, "groups").integers(GROUPS, size=table.features.rows, dtype=np.uint8)
        self._groups = groups if table.users is None else groups[table.users]

    def _require_fitting_propensities(self) -> None:
        """Each arm, weighted by its inverse propensities, must stand for all the rows."""
        actions, _, propensities = self._log.of(self._rows)
        accepted = np.bincount(actions, self.floor / propensities, len(self._log.names))
        most = (self._expected + self._margin) * (1 + _ROUNDING) + _DEVIATIONS**2
        if (wrong := (accepted < self.rounds) | (accepted > most)).any():
            arm = int(wrong.argmax())
            raise InputError(
                f"the propensities do not fit the actions: {self._log.names[arm]!r} is logged in "
                f"{(actions == arm).sum():,} of {len(actions):,} rows, which is "
                f"{accepted[arm] / self._expected:.3g} times what they imply. Each must be the "
                "probability of the action taken, and every arm must be possible in every row"
            )

    def horizon(self, asked: int | None) -> int:
        if self.rounds < LEAST_ROUNDS:
            cause = "the floor" if self.floor < self._log.propensities.min() else "the propensity"
            raise InputError(
                f"replay would accept almost nothing: about {self._expected:.3g} of "
                f"{len(self._rows):,} rows, since {cause} of {self._log.rarest} is as low as "
                f"{self.floor:g}. It needs a longer log, or a logging policy that explores more; "
                "model = true plays a model fitted to the log"
            )
        rounds = self.rounds if asked is None else checks.integer("horizon", asked, least=1)
        if rounds > self.rounds:
            raise InputError(
                f"horizon = {rounds} is longer than replay is sure to reach, as it accepts "
                f"{self.floor:.3g} of the {len(self._rows):,} rows; the nearest valid value is "
                f"{self.rounds:,}. For more, model = true plays a model fitted to the log"
            )
        return rounds

    def shuffle(self, rng: np.random.Generator) -> int:
        """Start a run, and say how many rows it may see. No agent sees one whose draw fails."""
        chances = self.floor / self._log.propensities[self._rows]
        self._order = rng.permutation(self._rows[rng.random(len(chances)) < chances])
        return len(self._order)

    def draw(self, start: int, n: int, rng: np.random.Generator) -> Drawn:
        rows = self._order[start : start + n]
        actions, rewards = self._log.actions[rows], np.zeros((n, len(self._log.names)))
        rewards[np.arange(n), actions] = self._log.rewards[rows]
        details = {LOGGED_ARM: actions, GROUP: self._groups[rows]}
        if self._table.users is not None:
            details[USER] = self._table.users[rows]
        return self._table.features.contexts(rows), rewards, rewards, details

    def origin(self, horizon: int) -> Origin:
        actions, rewards, propensities = self._log.of(self._rows)
        users = None if self._table.users is None else self._table.users[self._rows]
        squares = (rewards - rewards.mean()) ** 2
        event = math.sqrt(np.average(squares, weights=squares)) if squares.any() else 1.0
        best = best_fixed_arm(actions, rewards, propensities, len(self._log.names), users, event)
        baselines = {"best_fixed": best, "logging": mean_with_margin(rewards, users)}
        notes = ["Replayed from a log: intervals include the log's own sampling error."]
        thin = self._log.too_few_events(horizon / len(self._log.rewards))
        return Origin(
            kind=REPLAY,
            rows=len(rewards),
            baselines=baselines,
            notes=notes + thin,
            event=event,
            too_few_events=bool(thin),
        )
