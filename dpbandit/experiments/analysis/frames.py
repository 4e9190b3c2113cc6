"""Stored runs as pandas frames."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from dpbandit.experiments.analysis import statistics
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
        curves = self._store.read(cell.key, self.manifest.seeds, names, last_only=last_only)
        if curves and cell.uniform_key:
            uniform = self._store.read(cell.uniform_key, curves["seed"], last_only=last_only)
            if len(uniform.get("seed", ())) == len(curves["seed"]):
                curves |= {f"uniform_{k}": uniform[k] for k in ("regret", "reward") if k in uniform}
        return curves

    @functools.cached_property
    def finals(self) -> list[statistics.Finals]:
        """For each cell, the values at the horizon."""
        read = (self.read(cell, last_only=True) for cell in self.manifest.cells)
        return [{name: values.ravel() for name, values in curves.items()} for curves in read]

    @functools.cached_property
    def paired(self) -> list[statistics.Difference]:
        return statistics.differences(self.manifest, self.finals)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each setting and agent, as in `summary.csv`."""
        rows = statistics.summary_rows(self.manifest, self.finals)
        cells = self.manifest.cells
        for row in rows:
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
        for name in dict.fromkeys(name for table in tables for name in table):
            parts = [
                t.get(name, np.full(n, np.nan)) for t, n in zip(tables, counts, strict=True) if n
            ]
            frame[name] = np.concatenate(parts)
        return frame
