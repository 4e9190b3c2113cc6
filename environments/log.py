"""`dpbandit/Log-v0`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.environment import Drawn, checked_arm
from dpbandit.core.loop import loop_for
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats

from .logs.decisions import checked_decisions
from .logs.evaluation import policy_value
from .logs.replay import LEAST_ROUNDS, Replay
from .logs.simulator import Simulator, predicted
from .tabular.base import Source, TabularEnv
from .tabular.people import choose_people


class LogBandit(TabularEnv):
    """The replay of a log of past decisions, or a model fitted to it.

    In a replay, a step is a round only if `info["accepted"]` is true. Otherwise its reward is a
    placeholder, from which an agent must not learn.

    Args:
        path: A file or a data frame, with a row for each decision.
        action: The column of the action taken.
        reward: The column of its reward.
        cost: In place of `reward`, a column whose negative is the reward.
        propensity: The probability of the action taken: a column, or one number.
        arms: The actions, in the arms' order. By default those in the public rows.
        floor: A public lower bound on the propensities. By default the least in the log.
        holdout: The share of the rows that is never played, and is kept for `evaluate`.
        model: Play a model of the rewards on resampled contexts, so any horizon runs.
        **options: Those of `TabularEnv`, which say how the file and its features are read.

    Attributes:
        held_out: The indices of the rows that `evaluate` uses.
    """

    def __init__(
        self,
        path: Source = None,
        action: str | int | None = None,
        *,
        reward: str | int | None = None,
        cost: str | int | None = None,
        propensity: str | float | None = None,
        arms: Sequence[Any] | None = None,
        floor: float | None = None,
        holdout: float = 0.0,
        model: bool = False,
        **options: Any,
    ) -> None:
        header = options.get("header")
        self._outcome = checked_decisions(action, reward, cost, propensity, arms, header)
        self._floor, self._model = floor, checks.flag("model", model)
        self._holdout = checks.number("holdout", holdout, least=0, below=1)
        super().__init__(path, **options)

    def _prepare(self, horizon: int | None) -> int:
        table, rows = self.table, self.table.players
        self.held_out = rows[:0]
        if self._holdout:
            users = None if table.users is None else table.users[rows]
            held = choose_people(len(rows), self._holdout * len(rows), users, "holdout")
            self.held_out, rows = rows[held], rows[~held]
        self._source: Replay | Simulator = Replay(table, rows, self._floor)
        if not self._model:
            self._length = rounds = self._source.horizon(horizon)
            self.origin = self._source.origin(rounds)
            return rounds
        reach = self._source.rounds if self._source.rounds >= LEAST_ROUNDS else 0
        self._length = len(rows) if horizon is None else checks.integer("horizon", horizon, least=1)
        self._source = Simulator(table, rows)
        self.origin = self._source.origin(reach)
        return self._length

    @property
    def length(self) -> int:
        return self._length

    def setup(self, rng: np.random.Generator) -> None:
        if isinstance(self._source, Replay):
            self._length = self._source.shuffle(rng)

    def draw(self, n: int) -> Drawn:
        return self._source.draw(self.rounds_drawn, n, self.rng)

    def train(self, agent: Any, seed: Seed = None) -> None:
        """Let an agent play one run, up to the horizon."""
        self.reset(seed=None if seed is None else int(seed))
        loop = loop_for(agent)
        while left := self.problem.horizon - loop.rounds:
            loop.play(self.next_block(left))

    def evaluate(self, policy: Any) -> pd.DataFrame:
        """A finished policy's mean reward on the held-out rows, by three estimators.

        Args:
            policy: An agent, which acts and does not learn; or a function from an array of
                contexts to an arm for each, or to each arm's probability.
        """
        rows, table = self.held_out, self.table
        if not len(rows):
            raise InputError("no rows are held out to evaluate on; pass holdout, such as 0.3")
        checks.require_memory("evaluate", 32 * len(rows) * (self.problem.dim + self.problem.arms))
        chances = _probabilities(policy, table.features.contexts(rows), self.problem.arms)
        users = None if table.users is None else table.users[rows]
        actions, rewards, propensities = table.outcomes.of(rows)
        return policy_value(chances, actions, rewards, propensities, predicted(table, rows), users)


def _probabilities(policy: Any, contexts: Floats, arms: int) -> Floats:
    if hasattr(policy, "act"):
        many = getattr(policy, "act_many", lambda rows: [policy.act(row) for row in rows])
        choices = np.asarray(many(contexts))
    elif callable(policy):
        choices = np.asarray(policy(contexts))
    else:
        raise InputError(f"policy must be an agent or a function, not {type(policy).__name__}")
    if choices.shape == (len(contexts),):
        choices = choices.astype(int) if choices.dtype == bool else choices
        for arm in np.unique(choices):
            checked_arm(arm, 0, arms)
        return np.asarray(choices[:, None] == np.arange(arms), np.float64)
    chances = checks.finite("the policy's probabilities", choices)
    if chances.shape != (len(contexts), arms):
        raise InputError(
            f"the policy gave shape {chances.shape} for {len(contexts)} contexts; it must give an "
            f"arm, or {arms} probabilities, for each"
        )
    if (chances < 0).any() or not np.allclose(chances.sum(1), 1):
        raise InputError("the policy's probabilities must be 0 or more, and sum to 1 in each row")
    return chances
