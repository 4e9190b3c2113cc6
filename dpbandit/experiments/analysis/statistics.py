"""Means over seeds with 95% intervals, and paired differences between agents."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from dpbandit.core.environment import GROUPS
from dpbandit.experiments.analysis import origins
from dpbandit.experiments.spec.labels import listing
from dpbandit.experiments.spec.values import Options
from dpbandit.experiments.storage.manifest import Cell, Manifest
from dpbandit.numerics.arrays import Floats

RESIDUALS = "residuals"  # a replay's, with a last axis for the groups of rows
Finals = dict[str, Any]  # "seed", and each quantity's value at the horizon under those seeds


class Interval(NamedTuple):
    mean: Any
    low: Any
    high: Any

    def columns(self, name: str) -> Options:
        return {f"{name}_mean": self.mean, f"{name}_ci_low": self.low, f"{name}_ci_high": self.high}


def interval(values: Floats, groups: Floats | None = None) -> Interval:
    """The mean over the first axis, and Student's 95% interval for it (NaN for one value).

    Seeds that replay one log share its errors, which more seeds do not shrink. Their covariance is
    estimated from `groups`, which has a further axis: each run's residuals by random group of rows.
    The two parts' margins add in squares (Banerjee 1961).
    """
    count = len(values)
    mean = values.mean(axis=0) if count else math.nan
    half = math.nan
    if count > 1:
        half = stdtrit(count - 1, 0.975) * values.std(axis=0, ddof=1) / math.sqrt(count)
    if count > 1 and groups is not None:
        products = (groups.sum(0) ** 2 - (groups**2).sum(0)).sum(-1) / (count * (count - 1))
        shared = np.maximum(products, 0) * GROUPS / (GROUPS - 1)
        half = np.hypot(half, stdtrit(GROUPS - 1, 0.975) * np.sqrt(shared))
    return Interval(mean, mean - half, mean + half)


def interval_of(values: Finals, name: str, per: float = 1) -> Interval:
    """The interval of one of a cell's quantities, divided by `per`."""
    groups = values.get(RESIDUALS) if name == "reward" else None
    return Interval(*(end / per for end in interval(values[name], groups)))


def paired(first: Finals, second: Finals, name: str) -> tuple[int, Interval]:
    """The seeds that two cells have in common, and the second's value less the first's."""
    _, left, right = np.intersect1d(first["seed"], second["seed"], return_indices=True)
    keys = {name, RESIDUALS} & first.keys() & second.keys()
    gaps = {key: second[key][right] - first[key][left] for key in keys}
    return len(left), interval_of(gaps, name)


def identity(manifest: Manifest, cell: Cell) -> Options:
    """The columns that say which cell a row is about."""
    row = {"agent": cell.agent} | {key: cell.params.get(key) for key in manifest.swept}
    return row | {"epsilon": cell.epsilon, "delta": cell.delta}


def summary_rows(manifest: Manifest, finals: list[Finals]) -> list[Options]:
    failed = {failure["key"] for failure in manifest.failures}
    rows = []
    for cell, final in zip(manifest.cells, finals, strict=True):
        values: Finals = defaultdict(lambda: np.empty(0), final)
        row = identity(manifest, cell) | {"seeds": len(values["seed"])}
        row |= interval(values["regret"]).columns("regret")
        row["uniform_regret"] = interval(values["uniform_regret"]).mean
        row["seconds"] = interval(values["seconds"]).mean
        for name in ("reward", *manifest.measures):
            row |= interval_of(values, name).columns(name)
        if manifest.score == "reward":
            row["uniform_reward"] = interval(values["uniform_reward"]).mean
        row |= {"privacy": cell.privacy, "intake": cell.intake, "horizon": cell.horizon}
        row["unit"] = "" if cell.privacy == "none" else cell.unit
        row |= origins.summary_columns(cell)
        row |= {"overrides": cell.overrides, "tuned": listing(cell.tuned)}
        if cell.skipped:
            row["status"] = f"skipped: {cell.skipped}"
        elif row["seeds"] == len(manifest.seeds):
            row["status"] = "ok"
        else:
            keys = {cell.key, *(candidate["key"] for candidate in cell.candidates)}
            row["status"] = "failed" if keys & failed else "incomplete"
        rows.append(row)
    return rows


class Difference(NamedTuple):
    """One cell's final score less another's, seed by seed. Cells go by their index."""

    cell: int
    versus: int
    seeds: int
    interval: Interval


def differences(manifest: Manifest, finals: list[Finals]) -> list[Difference]:
    found = []
    for earlier, later in _rivals(manifest.cells, manifest.shared):
        first, second = finals[earlier], finals[later]
        if first and second:
            found.append(Difference(later, earlier, *paired(first, second, manifest.score)))
    return found


def leaders(finals: dict[int, Finals], name: str) -> set[int]:
    """The key of the best mean, and any whose paired difference from it may be zero."""
    sign = -1 if name == "reward" else 1
    best = min(finals.values(), key=lambda final: sign * final[name].mean())
    gaps = {key: paired(best, own, name)[1] for key, own in finals.items()}
    return {key for key, gap in gaps.items() if gap.mean == 0 or gap.low <= 0 <= gap.high}


def edges(cell: Cell) -> Options:
    """The numbers that tuning chose which are the least or the greatest of their grid."""
    found = {}
    for key, chosen in cell.tuned.items():
        tried = [candidate["options"][key] for candidate in cell.candidates]
        numbers = {value for value in tried if type(value) in (int, float)}
        if len(numbers) > 1 and chosen in (min(numbers), max(numbers)):
            found[key] = chosen
    return found


def _rivals(cells: list[Cell], shared: list[str]) -> Iterator[tuple[int, int]]:
    """Pairs of agents on one stream that agree on every swept option they have in common."""
    streams: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, cell in enumerate(cells):
        streams[cell.stream][cell.agent].append(index)
    for agents in streams.values():
        for pair in itertools.combinations(agents.values(), 2):
            common = [key for key in shared if all(key in cells[side[0]].params for side in pair)]
            meetings: dict[Any, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
            for side, indices in enumerate(pair):
                for index in indices:
                    meetings[tuple(map(cells[index].params.get, common))][side].append(index)
            for left, right in meetings.values():
                if min(len(left), len(right)) == 1:  # two unrelated sweeps have no pair
                    yield from itertools.product(left, right)
