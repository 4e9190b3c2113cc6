"""Stored runs as pandas frames."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from dpbandit.experiments.analysis import origins, statistics
from dpbandit.experiments.analysis.statistics import RESIDUALS
from dpbandit.experiments.simulate import groups
from dpbandit.experiments.spec.values import Options, scalar
from dpbandit.experiments.storage.manifest import Cell, Manifest
from dpbandit.experiments.storage.runs import Runs


class Frames:
    """The data frames of `Results`, read from the folder on first use."""

    def __init__(self, manifest: Manifest, store: Runs) -> None:
        self.manifest = manifest
        self._store = store

    def read(
        self, cell: Cell, names: list[str] | None = None, *, last_only: bool = False
    ) -> dict[str, Any]:
        """A cell's "seed"s and an array (seed, checkpoint) for each quantity, or nothing."""
        curves = self._read(cell.key, cell, names, last_only=last_only)
        if "round" in curves:
            curves |= origins.baseline_totals(cell, curves["round"])
        if curves and cell.uniform_key:
            uniform = self._store.read(cell.uniform_key, curves["seed"], last_only=last_only)
            if len(uniform.get("seed", ())) == len(curves["seed"]):
                curves |= {f"uniform_{k}": uniform[k] for k in ("regret", "reward") if k in uniform}
        return curves

    def _read(
        self, key: str, cell: Cell, names: list[str] | None = None, *, last_only: bool
    ) -> dict[str, Any]:
        """A replay's residuals get one more group, of a single event that every seed shares."""
        names = names and [*names, *groups.COLUMNS]
        curves = self._store.read(key, self.manifest.seeds, names, last_only=last_only)
        if groups.COLUMNS[0] in curves:
            parts = [curves.pop(name) for name in groups.COLUMNS]
            parts.append(np.full_like(parts[0], cell.origin.get("event", 0.0)))
            curves[RESIDUALS] = np.stack(parts, axis=-1)
        return curves

    def _model_check(self, cell: Cell) -> Options:
        """A model's mean reward a round less its log's replay's, over the rounds both reach."""
        replay = self._read(cell.replay_keys.get(cell.key, ""), cell, last_only=True)
        model = self.read(cell, ["round", "reward"]) if replay else {}
        if not model:
            return {}
        rounds = replay["round"].item(0)
        modelled = statistics.interval(model["reward"][:, model["round"][0] == rounds][:, 0])
        replayed = statistics.interval_of(_last(replay), "reward")
        gap = (modelled.mean - replayed.mean) / rounds
        half = np.hypot(modelled.high - modelled.mean, replayed.high - replayed.mean) / rounds
        error = statistics.Interval(gap, gap - half, gap + half)
        return error.columns("model_error") | {"checked_rounds": rounds}

    @functools.cached_property
    def finals(self) -> list[statistics.Finals]:
        """For each cell, the values at the horizon."""
        return [_last(self.read(cell, last_only=True)) for cell in self.manifest.cells]

    @functools.cached_property
    def paired(self) -> list[statistics.Difference]:
        return statistics.differences(self.manifest, self.finals)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each setting and agent, as in `summary.csv`."""
        rows = statistics.summary_rows(self.manifest, self.finals)
        cells = self.manifest.cells
        for row, cell in zip(rows, cells, strict=True):
            row |= self._model_check(cell)
            row |= {"versus": ""} | statistics.interval(np.empty(0)).columns("difference")
        firsts: dict[int, list[statistics.Difference]] = {}
        for pair in self.paired:
            if cells[pair.versus].agent == cells[0].agent:
                firsts.setdefault(pair.cell, []).append(pair)
        for index, (pair, *others) in firsts.items():
            if not others:
                rows[index] |= {"versus": cells[0].agent} | pair.interval.columns("difference")
        return pd.DataFrame(rows)

    @functools.cached_property
    def differences(self) -> pd.DataFrame:
        """Each agent's final score less each earlier agent's on the same stream, seed by seed."""
        cells, rows = self.manifest.cells, []
        for pair in self.paired:
            cell, versus = cells[pair.cell], cells[pair.versus]
            row = {"agent": cell.agent, "versus": versus.agent, **versus.params, **cell.params}
            rows.append(row | {"seeds": pair.seeds} | pair.interval.columns("difference"))
        names = statistics.interval(np.empty(0)).columns("difference")
        return pd.DataFrame(
            rows, columns=["agent", "versus", *self.manifest.swept, "seeds", *names]
        )

    @functools.cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each setting, agent and seed, with the values at the horizon."""
        return self._tidy(self.finals)

    @functools.cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each setting, agent, seed and checkpoint."""
        tables = []
        for cell in self.manifest.cells:
            if curves := self.read(cell):
                curves["seed"] = np.repeat(curves["seed"], curves["round"].shape[1])
            tables.append({name: values.ravel() for name, values in curves.items()})
        return self._tidy(tables)

    @functools.cached_property
    def estimates(self) -> pd.DataFrame:
        """The released estimates, an array in each row, if the spec records "estimate"."""
        seeds = set(self.manifest.seeds)
        return pd.DataFrame(
            statistics.identity(self.manifest, cell)
            | {"seed": seed, "round": at, "estimate": values}
            for cell in self.manifest.cells
            for (seed, at), values in sorted(self._store.estimates(cell.key).items())
            if seed in seeds
        )

    @functools.cached_property
    def tuning(self) -> pd.DataFrame:
        """Every candidate's mean score on the tuning seeds, which won, and if at the edge."""
        return pd.DataFrame(
            statistics.identity(self.manifest, cell)
            | {key: scalar(value) for key, value in candidate["options"].items()}
            | {"score": candidate.get("score"), "chosen": candidate["key"] == cell.key}
            | {"at_edge": candidate["key"] == cell.key and bool(statistics.edges(cell))}
            for cell in self.manifest.cells
            for candidate in cell.candidates
        )

    @functools.cached_property
    def published(self) -> pd.DataFrame:
        """The spec's reference values, which were not computed here."""
        return pd.DataFrame(
            {"label": item.label, **row, "source": item.source}
            for item in self.manifest.published
            for row in item.rows
        )

    @functools.cached_property
    def failures(self) -> pd.DataFrame:
        return pd.DataFrame(self.manifest.failures, columns=["agent", "seed", "round", "error"])

    def _tidy(self, tables: list[Options]) -> pd.DataFrame:
        counts = [len(table.get("seed", ())) for table in tables]
        labels = pd.DataFrame(
            statistics.identity(self.manifest, cell) for cell in self.manifest.cells
        )
        frame = labels.loc[labels.index.repeat(counts)].reset_index(drop=True)
        for name in dict.fromkeys(name for table in tables for name in table if name != RESIDUALS):
            parts = [
                t.get(name, np.full(n, np.nan)) for t, n in zip(tables, counts, strict=True) if n
            ]
            frame[name] = np.concatenate(parts)
        return frame


def _last(curves: dict[str, Any]) -> statistics.Finals:
    return {name: values[:, -1] if values.ndim > 1 else values for name, values in curves.items()}
