"""A log's actions, rewards and propensities."""

import dataclasses
import numbers
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints

from ..tabular.arms import classes, link_of, reward_bound, rewards_in
from ..tabular.options import Columns, Schema, checked_name, checked_words
from ..tabular.values.cells import refuse
from ..tabular.values.refusals import Refusals

_FEW_EVENTS = 10


class Logged(NamedTuple):
    """Every row's decision.

    Attributes:
        rarest: Names the row with the least propensity, for messages.
    """

    names: list[str]
    actions: np.ndarray
    rewards: Floats
    propensities: Floats
    reward_bound: float
    link: str
    rarest: str

    def of(self, rows: Ints) -> tuple[Ints, Floats, Floats]:
        """Some rows' actions, rewards and propensities."""
        return self.actions[rows].astype(np.int64), self.rewards[rows], self.propensities[rows]

    def shares(self, rows: Ints) -> Floats:
        return np.bincount(self.actions[rows], minlength=len(self.names)) / max(len(rows), 1)

    def too_few_events(self, share: float) -> list[str]:
        """A warning, if a policy that is judged on this share of the rows meets almost no event."""
        unusual = np.count_nonzero(self.rewards != (usual := np.median(self.rewards)))
        warning = (
            f"This log cannot separate the agents: only {unusual:,} of its {len(self.rewards):,} "
            f"rows have a reward other than {usual:g}, and each agent is judged on about "
            f"{unusual * share:.1f} of them."
        )
        return [warning] * bool(unusual * share < _FEW_EVENTS)


@dataclasses.dataclass(frozen=True)
class Decisions:
    """Where a log keeps them. `payoff` is "reward" or "cost", the option that names `outcome`."""

    action: str
    outcome: str
    payoff: str
    propensity: str | float
    arms: tuple[str, ...]
    has_times: ClassVar[bool] = True

    @property
    def columns(self) -> list[tuple[str, str]]:
        named = [("propensity", self.propensity)] if isinstance(self.propensity, str) else []
        return [("action", self.action), (self.payoff, self.outcome), *named]

    def is_declared(self, schema: Schema) -> bool:
        return bool(self.arms) and self.outcome in schema.ranges

    def read(self, columns: Columns, schema: Schema, public: Ints, refusals: Refusals) -> Any:
        with refusals.collecting():
            names, actions = classes(columns[self.action], self.arms, schema, public, "action")
        with refusals.collecting():
            values = rewards_in(columns[self.outcome], schema)
        with refusals.collecting():
            propensities, rarest = self._propensities(columns, schema)
        if refusals:
            return None
        bound = reward_bound(self.outcome, values, schema, public) or 1.0
        rewards = values if self.payoff == "reward" else 0 - values
        link = link_of(rewards[public])
        return Logged(names, actions.astype(np.int16), rewards, propensities, bound, link, rarest)

    def _propensities(self, columns: Columns, schema: Schema) -> tuple[Floats, str]:
        if not isinstance(self.propensity, str):
            return np.broadcast_to(self.propensity, len(columns[self.action])), "every row"
        column: pd.Series = columns[self.propensity]
        values = rewards_in(column, schema)
        if (wrong := (values <= 0) | (values > 1)).any():
            refuse(
                column,
                wrong,
                "which is no propensity: that is the probability of the action taken, above 0 and "
                "at most 1",
            )
        return values, f"row {column.index[int(values.argmin())]}"


def checked_decisions(
    action: object, reward: object, cost: object, propensity: object, arms: object, header: object
) -> Decisions:
    name = checked_name("action", action)
    payoff = "reward" if cost is None else "cost"
    outcome = checked_name(payoff, reward if cost is None else cost)
    if name is None or outcome is None or None not in (reward, cost):
        raise InputError("a log needs the column of its action, and that of its reward or its cost")
    if propensity is None:
        raise InputError(
            "a log needs propensity, the probability of the action taken: a column, or one number "
            "such as 0.5 for an even A/B test"
        )
    by_position = header is False and isinstance(propensity, numbers.Integral)
    chance: str | float
    if isinstance(propensity, str) or by_position:
        chance = str(checked_name("propensity", propensity))
    else:
        chance = checks.number("propensity", propensity, above=0, below=1)
    if len({name, outcome, chance}) < 3:
        raise InputError(f"action, {payoff} and propensity must name different columns")
    return Decisions(name, outcome, payoff, chance, checked_words("arms", arms))
