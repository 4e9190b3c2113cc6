"""Running an agent and recording only what it releases."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dpbandit.core.loop import plays_blocks
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.privacy.audit.black_box.bounds import tamed
from dpbandit.privacy.audit.streams import (
    Pair,
    Stream,
    User,
    ordinary_stream,
    probes,
    released_values,
)

Build = Callable[[Problem, int], Any]  # an agent from a problem and a seed


class Watcher:
    """Watches an agent's `estimate` and `intercept`, if it has them, and its actions on probes.

    Attributes:
        releases: The numbers of rounds after which a release changes, from the first at which it
            is seen to depend on data. Empty if it never is.
        errors: What the agent has raised during audited runs.
    """

    def __init__(self, build: Build, problem: Problem, trial_seeds: Iterable[int]) -> None:
        self.problem = problem
        self.errors: list[str] = []
        self.build = build
        self._probes = list(probes(problem))
        self.shapes = self._released_shapes()
        self._names = [
            f"{key}{list(index) if index else ''}"
            for key, shape in self.shapes.items()
            for index in np.ndindex(shape)
        ]
        self._numbers = len(self._names)
        self._names += [f"the arm for probe {i + 1}" for i in range(len(self._probes))]
        self.releases = self._find_releases(trial_seeds)

    def record(self, pair: Pair, side: int, seed: int) -> Floats:
        """One run's releases, a row for each of the pair's times. After an error they are NaN."""
        seen = np.full((len(pair.times), len(self._names)), np.nan)
        agent = self.build(self.problem, seed)
        try:
            for row, (start, stop) in zip(seen, itertools.pairwise((0, *pair.times)), strict=True):
                if start == pair.position < stop:
                    serve(agent, pair.users[side])
                else:
                    play(agent, pair.others, start, stop)
                self._look(agent, row)
        except Exception as error:  # whether an agent fails is a release too
            self.errors.append(f"{type(error).__name__}: {error}")
        return seen

    def statistics(self, records: Floats) -> Floats:
        """For each run: the releases, their steps, and the sizes and gaps of arms' estimates."""
        levels = tamed(records)
        series = np.concatenate([levels, np.diff(levels, axis=1)], axis=1)
        parts = [series]
        if self._arm_rows:
            rows, width = self.shapes["estimate"]
            estimates = series[:, :, : rows * width].reshape(*series.shape[:2], rows, width)
            gap = estimates[:, :, 0] - estimates[:, :, -1]
            parts += [gap, np.abs(gap).sum(axis=2, keepdims=True), np.abs(estimates).sum(axis=3)]
        return np.hstack([part.reshape(len(records), -1) for part in parts])

    def release_columns(self, pair: Pair) -> slice:
        """Where the releases themselves stand among the statistics."""
        return slice(len(pair.times) * len(self._names))

    def statistic_names(self, pair: Pair) -> list[str]:
        moments = [f"after round {time}" for time in pair.times]
        moments += [f"changing from round {a} to {b}" for a, b in itertools.pairwise(pair.times)]
        parts = [self._names]
        if self._arm_rows:
            rows, width = self.shapes["estimate"]
            parts += [
                [f"estimate[0, {j}] - estimate[-1, {j}]" for j in range(width)],
                ["the l1 norm of estimate[0] - estimate[-1]"],
                [f"the l1 norm of estimate[{row}]" for row in range(rows)],
            ]
        return [f"{name} {moment}" for part in parts for moment in moments for name in part]

    @property
    def watched(self) -> tuple[str, ...]:
        return *self.shapes, "actions"

    @property
    def _arm_rows(self) -> bool:
        return len(self.shapes.get("estimate", ())) == 2

    def _released_shapes(self) -> dict[str, tuple[int, ...]]:
        """Seen at the end of a run, since an agent may have no estimate at first."""
        agent = self.build(self.problem, 0)
        play(agent, ordinary_stream(self.problem), 0, self.problem.horizon)
        return {key: value.shape for key, value in released_values(agent).items()}

    def _look(self, agent: Any, row: Floats) -> None:
        start = 0
        for key, shape in self.shapes.items():
            value, stop = getattr(agent, key, None), start + math.prod(shape)
            row[start:stop] = 0 if value is None else np.ravel(value)
            start = stop
        row[start:] = [agent.act(probe.copy()) for probe in self._probes]

    def _find_releases(self, trial_seeds: Iterable[int]) -> list[int]:
        """Watch every round of two opposite streams. With one seed, only data sets them apart."""
        horizon = self.problem.horizon
        streams = ordinary_stream(self.problem), ordinary_stream(self.problem, -1)
        differs, moves = np.zeros(horizon + 1, bool), np.zeros(horizon + 1, bool)
        for seed in trial_seeds:
            seen = np.zeros((2, horizon + 1, len(self._names)))
            for stream, rows in zip(streams, seen, strict=True):
                agent = self.build(self.problem, seed)
                for time, row in enumerate(rows):
                    play(agent, stream, max(time - 1, 0), time)
                    self._look(agent, row)
            seen = tamed(seen)
            differs |= (seen[0] != seen[1]).any(axis=1)
            steps = np.diff(seen, axis=1) != 0
            # Random ties move actions in every round, so numbers show a schedule better.
            numbers = steps[:, :, : self._numbers]
            moves[1:] |= (numbers if numbers.any() else steps).any(axis=(0, 2))
        if not differs[1:].any():
            return []
        first = 1 + int(np.argmax(differs[1:]))
        return [first, *(time for time in range(first + 1, horizon + 1) if moves[time])]


def seeds(count: int, rng: np.random.Generator) -> list[int]:
    """Within 32 bits, which every generator that a plug-in might use accepts."""
    return [int(seed) for seed in rng.integers(2**32, size=count)]


def play(agent: Any, stream: Stream, start: int, stop: int) -> None:
    if plays_blocks(agent):
        agent.play(stream.contexts[start:stop], stream.rewards[start:stop])
        return
    contexts, rewards = stream.contexts[start:stop].copy(), stream.rewards[start:stop].tolist()
    for context, payoffs in zip(contexts, rewards, strict=True):
        arm = agent.act(context)
        agent.learn(context, arm, payoffs[arm])


def serve(agent: Any, user: User) -> None:
    """The user's own action is not watched: joint privacy lets it depend on their context."""
    context = user.context.copy()
    chosen = agent.act(context)
    agent.learn(context, chosen if user.arm is None else user.arm, user.reward)
