"""Keeping a run's curves at checkpoints, so that memory does not grow with the horizon."""

import bisect
import functools
from typing import Any

import numpy as np

from dpbandit.experiments.simulate.groups import GroupTotals
from dpbandit.experiments.simulate.job import Job
from dpbandit.numerics.arrays import Floats

_CURVE_POINTS = 200
Curves = dict[str, Any]  # an array for each column, with an entry for each checkpoint


@functools.lru_cache
def spread(horizon: int, count: int) -> tuple[int, ...]:
    """`count` evenly spaced rounds up to the horizon, and a few early ones for log axes."""
    even = [-(-horizon * step // count) for step in range(1, count + 1)]
    powers = (digit * 10**power for power in range(len(str(even[0]))) for digit in (1, 2, 5))
    early = [mark for mark in powers if mark < even[0]] if count > 1 else []
    return tuple(sorted({*early, *even}))


def curve_rounds(horizon: int) -> tuple[int, ...]:
    """The rounds at which every run keeps its totals."""
    return spread(horizon, _CURVE_POINTS)


def measured(env: Any, agent: Any) -> dict[str, Any]:
    """Every measure on offer now: the environment's of the estimate, and the agent's own."""
    values: dict[str, Any] = {}
    estimate = getattr(agent, "estimate", None)
    if estimate is not None:
        values["estimate"] = estimate = np.array(estimate, np.float64)
        if hasattr(env.unwrapped, "measures"):
            values |= env.unwrapped.measures(estimate)
    if hasattr(agent, "measures"):
        values |= agent.measures()
    return values


class Recorder:
    """Running totals at a few hundred rounds, and measures at the few rounds in `stops`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.stops = spread(job.horizon, job.checkpoints if job.measures else 1)
        self._rounds = sorted({*curve_rounds(job.horizon), *self.stops})
        self._marks = np.array(self._rounds)
        self._summed = ["reward", *job.reported, *(f"{key}_total" for key in job.info_keys)]
        self._totals = np.zeros((len(self._summed), len(self._rounds)))
        self._carried = np.zeros(len(self._summed))
        self._info = np.zeros((len(job.info_keys), len(self._rounds)))
        self._measures: Curves = {
            name: [None] * len(self._rounds) if name == "estimate" else self._marks * np.nan
            for name in ("seconds", *job.measures)
        }
        self._groups = GroupTotals(self._marks) if job.grouped else None
        self._filled = 0
        self.played = 0

    def add(self, values: Floats) -> None:
        """Take a loop's rows. Sums run in order, so they do not depend on the blocks' sizes."""
        if not values.size:  # a replay accepted no row of the block
            return
        if self._groups is not None:
            self._groups.add(self.played, values[-1], values[0])
            values = values[:-1]
        start, stop = self._filled, bisect.bisect(self._rounds, self.played + values.shape[1])
        columns = self._marks[start:stop] - (self.played + 1)
        if len(self._info):
            self._info[:, start:stop] = values[-len(self._info) :, columns]
            values = np.nan_to_num(values)
        values[:, 0] += self._carried
        sums = values.cumsum(axis=1)
        self._totals[:, start:stop] = sums[:, columns]
        self._carried, self._filled = sums[:, -1], stop
        self.played += values.shape[1]

    def note(self, values: dict[str, Any]) -> None:
        """Record the measures of the round just played."""
        for name in self._measures.keys() & values.keys():
            self._measures[name][self._filled - 1] = values[name]

    def curves(self) -> Curves:
        totals = dict(zip(self._summed, self._totals, strict=True))
        info = dict(zip(self._job.info_keys, self._info, strict=True))
        groups = {} if self._groups is None else self._groups.residuals()
        return {"round": self._marks, **totals, **info, **self._measures, **groups}
