"""What the agents that refit between epochs share: the schedule and greedy play."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, insist, predict
from dpbandit.core.samples import Samples, keep
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper


class Schedule(NamedTuple):
    """Epochs that depend on the round number alone, each `growth` times as long as the last."""

    first: float
    growth: float
    horizon: int

    def epoch(self, start: int) -> range:
        """The epoch that begins at `start`. It is empty if no round would follow it."""
        stop = start + math.ceil(self.first + (self.growth - 1) * start)
        return range(start, stop if stop < self.horizon else start)

    def epochs(self) -> Iterator[range]:
        """The epochs that end in a refit."""
        epoch = self.epoch(0)
        while epoch:
            yield epoch
            epoch = self.epoch(epoch.stop)

    def refits(self) -> int:
        """How many such epochs there are."""
        if self.growth == 1:
            return (self.horizon - 1) // math.ceil(self.first)
        return sum(1 for _ in self.epochs())

    @property
    def longest(self) -> float:
        """A bound on their lengths, without listing them."""
        bound = (self.first + (self.growth - 1) * self.horizon) / self.growth + 1
        return bound if self.epoch(0) else 0


class Greedy(NamedTuple):
    weights: Floats  # (models, dim)
    offsets: Floats  # (arms,): added to each arm's prediction
    forced_pulls: int
    samples: Samples


@helper
def _score(state: Greedy, context: Floats, turn: Turn, scores: Floats) -> None:
    if state.forced_pulls:
        cycle = turn.acts // (state.forced_pulls * scores.size) + 1
        if cycle & (cycle - 1) == 0:  # cycles 1, 2, 4, 8, ... go round the arms
            insist(turn.acts % scores.size, scores)
            return
    predict(state.weights, context, scores)
    for arm in range(scores.size):
        scores[arm] += state.offsets[arm]


@helper
def _update(state: Greedy, context: Floats, arm: int, reward: float, t: int) -> None:
    keep(state.samples, context, arm, reward, t)


class EpochAgent(CompiledAgent):
    """Plays greedily through an epoch, and then hands its samples to `refit`."""

    rule = Rule(_score, _update)
    intake = "growing epochs"
    state: Greedy

    def __init__(
        self, problem: Problem, schedule: Schedule, *, seed: Seed, forced_pulls: int = 0
    ) -> None:
        super().__init__(problem, seed=seed)
        self.schedule = schedule
        self.state = Greedy(
            np.zeros((problem.models, problem.dim)),
            np.zeros(problem.arms),
            checks.integer("forced_pulls", forced_pulls, most=problem.horizon),
            self._open_epoch(),
        )

    def refit(self, samples: Samples) -> None:
        """Move the state's weights and offsets, in place."""
        raise NotImplementedError

    def on_pause(self) -> None:
        self.refit(self.state.samples)
        self.state = self.state._replace(samples=self._open_epoch())

    def released(self) -> Floats:
        return self.state.weights

    @property
    def intercept(self) -> Floats:
        return self.state.offsets.copy()

    def _open_epoch(self) -> Samples:
        epoch = self.schedule.epoch(self.rounds)
        self.pause = epoch.stop if epoch else self.problem.horizon + 1
        return Samples.empty(epoch, self.problem.dim)
