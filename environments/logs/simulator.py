"""A model of a log, for horizons that replay cannot reach."""

import joblib
import numpy as np

from dpbandit.core.environment import Drawn
from dpbandit.core.origin import MODEL, Origin
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Floats, Ints

from ..tabular.loading import Table

_MOST_ROWS, _MOST_FLOATS = 300_000, 2**25
_last_fit: dict[str, Floats] = {}  # by its data's digest: a sweep builds one model many times


class Simulator:
    """Contexts are drawn with replacement, and rewards from a cross-fitted model.

    A reward of two values takes the higher with the model's probability. Any other is the model's
    mean plus a residual of that arm, drawn with replacement.
    """

    def __init__(self, table: Table, rows: Ints) -> None:
        self._features, log = table.features, table.outcomes
        self._thin = log.too_few_events(1 / len(log.names))
        most = min(_MOST_ROWS, _MOST_FLOATS // (len(table.features.names) + len(log.names)))
        self._rows = rows = np.sort(generator(0, "model's rows").permutation(rows)[:most])
        self._means = predicted(table, rows)
        actions, rewards, _ = log.of(rows)
        self._values = np.unique(rewards)
        self._logged_means = self._means[np.arange(len(rows)), actions]
        residuals = rewards - self._logged_means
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
        top, best = self._means.max(1), self._means[:, self._means.mean(0).argmax()]
        policies = {"best_fixed": best, "logging": self._logged_means}
        baselines = {
            key: {"reward": float(means.mean()), "regret": float((top - means).mean())}
            for key, means in policies.items()
        }
        baselines["uniform"] = {"reward": float(self._means.mean())}
        notes = ["Results from a model fitted to the log leave the model's own error out."]
        notes += ["The log is too short to check the model by replay."] * (not replay_rounds)
        replay = {"model": False, "horizon": replay_rounds} if replay_rounds else {}
        rows = len(self._rows)
        return Origin(
            kind=MODEL,
            rows=rows,
            baselines=baselines,
            notes=notes + self._thin,
            too_few_events=bool(self._thin),
            replay=replay,
        )


def predicted(table: Table, rows: Ints) -> Floats:
    """Every arm's mean reward in these rows, cross-fitted on them."""
    from .rewards import cross_fitted  # scikit-learn is slow to import

    actions, rewards, _ = table.outcomes.of(rows)
    users = None if table.users is None else table.users[rows]
    data = table.features.contexts(rows), actions, rewards, len(table.outcomes.names), users
    if (key := joblib.hash(data)) not in _last_fit:
        _last_fit.clear()
        _last_fit[key] = cross_fitted(*data)
    return _last_fit[key]
