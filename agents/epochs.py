"""What the agents that refit between epochs share: the schedule, the samples and greedy play."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.agent import CompiledAgent
from dpbandit.arrays import Floats, Ints
from dpbandit.jit import helper
from dpbandit.problem import Problem
from dpbandit.rule import Rule, insist, own, predict
from dpbandit.seeding import Seed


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

    @property
    def longest(self) -> float:
        """A bound on their lengths."""
        bound = (self.first + (self.growth - 1) * self.horizon) / self.growth + 1
        return bound if self.epoch(0) else 0


class Samples(NamedTuple):
    """The played arm, its feature row and its reward, for consecutive rounds."""

    rows: Floats
    arms: Ints
    rewards: Floats
    start: int

    @classmethod
    def empty(cls, rounds: range, dim: int) -> "Samples":
        n = len(rounds)
        return cls(np.zeros((n, dim)), np.zeros(n, np.int64), np.zeros(n), rounds.start)


@helper
def keep(samples: Samples, context: Floats, arm: int, reward: float, t: int) -> None:
    """Store round t, if it is one of those that `samples` is for."""
    i = t - samples.start
    if i < len(samples.arms):
        source, target = context[own(arm, len(context))], samples.rows[i]
        for j in range(source.size):
            target[j] = source[j]
        samples.arms[i] = arm
        samples.rewards[i] = reward


class Greedy(NamedTuple):
    weights: Floats  # (models, dim)
    offsets: Floats  # (arms,): added to each arm's prediction
    forced_pulls: int
    samples: Samples


@helper
def _score(state: Greedy, context: Floats, t: int, scores: Floats) -> None:
    if state.forced_pulls:
        cycle = t // (state.forced_pulls * scores.size) + 1
        if cycle & (cycle - 1) == 0:  # cycles 1, 2, 4, 8, ... go round the arms
            insist(t % scores.size, scores)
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
    intake = "each epoch"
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

    def _open_epoch(self) -> Samples:
        epoch = self.schedule.epoch(self.rounds)
        self.pause = epoch.stop if epoch else self.problem.horizon + 1
        return Samples.empty(epoch, self.problem.dim)
