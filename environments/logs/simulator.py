"""A model of a log, for horizons that replay cannot reach."""

import functools

import numpy as np

from dpbandit.core.environment import Drawn
from dpbandit.core.origin import MODEL, Origin
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Floats, Ints

from ..tabular.loading import Table

_MOST_ROWS, _MOST_FLOATS = 300_000, 2**25


class Simulator:
    """Contexts are drawn with replacement, and rewards from a cross-fitted model.

    A reward of two values takes the higher with the model's probability. Any other is the model's
    mean plus a residual of that arm, drawn with replacement.
    """

    def __init__(self, table: Table, rows: Ints) -> None:
        self._features, log = table.features, table.outcomes
        self._logging_reward = float(log.rewards[rows].mean())
        most = min(_MOST_ROWS, _MOST_FLOATS // (len(table.features.names) + len(log.names)))
        self._rows = rows = np.sort(generator(0, "model's rows").permutation(rows)[:most])
        self._means = predicted(table, rows)
        actions, rewards, _ = log.of(rows)
        self._values = np.unique(rewards)
        residuals = rewards - self._means[np.arange(len(rows)), actions]
        own = (residuals[actions == arm] for arm in range(len(log.names)))
        self._residuals = [noise - noise.mean() if len(noise) else np.zeros(1) for noise in own]

    def draw(self, start: int, n: int, rng: np.random.Generator) -> Drawn:
        chosen = rng.integers(len(self._rows), size=n)
        means = self._means[chosen]
        if len(self._values) == 2:
            low, high = self._values
            rewards = np.where(rng.uniform(low, high, means.shape) < means, high, low)
        else:
            rewards = means + np.transpose([rng.choice(noise, n) for noise in self._residuals])
        return self._features.contexts(self._rows[chosen]), means, rewards

    def origin(self, replay_rounds: int) -> Origin:
        best, top = float(self._means.mean(0).max()), float(self._means.max(1).mean())
        logging = self._logging_reward
        baselines = {
            "best_fixed": {"reward": best, "regret": top - best},
            "uniform": {"reward": float(self._means.mean())},
            "logging": {"reward": logging, "regret": top - logging},
        }
        notes = ["Results from a model fitted to the log leave the model's own error out."]
        notes += ["The log is too short to check the model by replay."] * (not replay_rounds)
        replay = {"model": False, "horizon": replay_rounds} if replay_rounds else {}
        rows = len(self._rows)
        return Origin(kind=MODEL, rows=rows, baselines=baselines, notes=notes, replay=replay)


def predicted(table: Table, rows: Ints) -> Floats:
    """Every arm's mean reward in these rows, cross-fitted on them."""
    return _predicted(table, rows.tobytes())


@functools.lru_cache(maxsize=2)
def _predicted(table: Table, row_bytes: bytes) -> Floats:
    from .rewards import cross_fitted  # scikit-learn is slow to import

    rows, log = np.frombuffer(row_bytes, np.int64), table.outcomes
    users = None if table.users is None else table.users[rows]
    actions, rewards, _ = log.of(rows)
    return cross_fitted(table.features.contexts(rows), actions, rewards, len(log.names), users)
