"""A replay's rewards by group of rows, from which intervals learn the log's own sampling error."""

import numpy as np

from dpbandit.core.environment import GROUPS
from dpbandit.numerics.arrays import Floats, Ints

COLUMNS = [f"group_{group}" for group in range(GROUPS)]


class GroupTotals:
    """Each group's rounds and reward between consecutive checkpoints."""

    def __init__(self, checkpoints: Ints) -> None:
        self._checkpoints = checkpoints
        self._rounds, self._rewards = np.zeros((2, len(checkpoints), GROUPS))

    def add(self, played: int, groups: Floats, rewards: Floats) -> None:
        """Take the rounds that follow the first `played`."""
        spans = self._checkpoints.searchsorted(np.arange(played + 1, played + 1 + len(groups)))
        cells = spans * GROUPS + groups.astype(np.int64)
        np.add.at(self._rounds.reshape(-1), cells, 1.0)
        np.add.at(self._rewards.reshape(-1), cells, rewards)

    def residuals(self) -> dict[str, Floats]:
        """At each checkpoint, a group's reward less its rounds times the run's mean reward."""
        rounds, rewards = self._rounds.cumsum(0), self._rewards.cumsum(0)
        means = rewards.sum(1) / self._checkpoints
        return dict(zip(COLUMNS, (rewards - rounds * means[:, None]).T, strict=True))
