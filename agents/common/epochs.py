"""What the agents that refit between epochs share: the schedule and greedy play."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.geometry import Geometry
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, predict
from dpbandit.core.samples import Samples, keep
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper


class Schedule(NamedTuple):
    """Epochs that depend on the round number alone, each `growth` times as long as the last."""

    first: float
    growth: float
    horizon: int
    opening: int = 0  # rounds that come before the first epoch
    cap: float = math.inf  # on an epoch's length

    def epoch(self, start: int) -> range:
        """The epoch, or the opening, that begins at `start`. Empty if no round would follow it."""
        if start < self.opening:
            return range(start, self.opening)
        length = self.first + (self.growth - 1) * (start - self.opening)
        stop = start + math.ceil(min(length, self.cap))
        return range(start, stop if stop < self.horizon else start)

    def epochs(self) -> Iterator[range]:
        """The epochs that end in a refit."""
        epoch = self.epoch(self.opening)
        while epoch:
            yield epoch
            epoch = self.epoch(epoch.stop)

    def refits(self) -> int:
        """How many such epochs there are."""
        if self.growth == 1:
            return (self.horizon - self.opening - 1) // math.ceil(min(self.first, self.cap))
        return sum(1 for _ in self.epochs())

    @property
    def longest(self) -> float:
        """A bound on their lengths, without listing them."""
        bound = (self.first + (self.growth - 1) * self.horizon) / self.growth + 1
        return max(self.opening, bound if self.epoch(self.opening) else 0)


class Greedy(NamedTuple):
    weights: Floats  # (models, dim)
    offsets: Floats  # (arms,): added to each arm's prediction
    samples: Samples


@helper
def score_greedily(state: Any, context: Floats, turn: Turn, scores: Floats) -> None:
    predict(state.weights, context, scores)
    for arm in range(scores.size):
        scores[arm] += state.offsets[arm]


@helper
def _update(state: Greedy, context: Floats, arm: int, reward: float, t: int) -> None:
    keep(state.samples, context, arm, reward, t)


class EpochAgent(CompiledAgent):
    """Plays greedily through an epoch, and then hands its samples to `refit`.

    A subclass with a rule of its own keeps the fields of `Greedy` in its state.

    Attributes:
        weights, offsets: The fit on the standard features. The state has it on the given ones.
    """

    rule = Rule(score_greedily, _update)
    intake = "growing epochs"

    def __init__(
        self, problem: Problem, schedule: Schedule, geometry: Geometry, *, seed: Seed
    ) -> None:
        super().__init__(problem, seed=seed)
        self.schedule, self.geometry = schedule, geometry
        self.weights, self.offsets = np.zeros((problem.models, problem.dim)), np.zeros(problem.arms)
        self.state = Greedy(self.weights.copy(), self.offsets.copy(), self._open_epoch())

    def refit(self, samples: Samples) -> None:
        """Move `weights` and `offsets`. The samples' features are standard."""
        raise NotImplementedError

    def on_pause(self) -> None:
        self.geometry.standardise(self.state.samples.rows)
        self.refit(self.state.samples)
        self.state = self.state._replace(
            weights=self.geometry.weights(self.weights),
            offsets=self.geometry.intercepts(self.weights, self.offsets),
            samples=self._open_epoch(),
        )

    def released(self) -> Floats:
        weights: Floats = self.state.weights
        return weights

    @property
    def intercept(self) -> Floats:
        return np.array(self.state.offsets)

    def _open_epoch(self) -> Samples:
        epoch = self.schedule.epoch(self.rounds)
        self.pause = epoch.stop if epoch else self.problem.horizon + 1
        return Samples.empty(epoch, self.problem.dim)
