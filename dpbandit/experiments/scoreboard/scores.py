"""Playing the scoreboard, and each agent's ratio to the best known regret."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.analysis.statistics import Interval, interval
from dpbandit.experiments.report.tables import Table
from dpbandit.experiments.scoreboard.rows import EPSILON, Row, rows
from dpbandit.numerics.arrays import Floats


class Scoreboard:
    """The rows to play: those in `names`, or all, less those whose table is in no folder."""

    def __init__(self, folders: Sequence[Path] = (), names: Sequence[str] = ()) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder")
        known = rows()
        wanted = [
            known[checks.choice("row", name, known)] for name in dict.fromkeys(names or known)
        ]
        self._options = {row.name: row.options(folders) for row in wanted}
        self.rows = [row for row in wanted if self._options[row.name]]
        self.skipped = [row for row in wanted if not self._options[row.name]]
        if not self.rows:
            raise InputError(f"no row is left to play. {self._skipped_note()}")

    def spec(self, agents: Sequence[str], seeds: range, options: dict[str, Any]) -> dict[str, Any]:
        """A spec with a setting for each row. Each option goes to the agents that take it."""
        if swept := [key for key, value in options.items() if isinstance(value, list)]:
            raise InputError(f"{swept[0]} must be one value: the scoreboard sweeps nothing")
        return {
            "seeds": list(seeds),
            "every_agent": {"epsilon": EPSILON} | options,
            "agent": [{"name": name} for name in dict.fromkeys(agents)],
            "setting": [self._setting(row, options) for row in self.rows],
        }

    def table(self, runs: pd.DataFrame) -> Table:
        """From the `runs` of that spec's results."""
        names = [row.name for row in self.rows]
        if "setting" not in runs:
            runs = runs.assign(setting=names[0])
        best = np.array([row.best_known for row in self.rows])
        header = ["problem", "best known"]
        body = [[row.name, f"{row.best_known:,}"] for row in self.rows]
        total = ["geometric mean", ""]
        for agent, own in runs.groupby("agent", sort=False):
            regrets = own.pivot(index="seed", columns="setting", values="regret")
            ratios = regrets.reindex(columns=names).to_numpy() / best
            header += [str(agent), "ratio"]
            for line, column, known in zip(body, ratios.T, best, strict=True):
                line += [_written(interval(column * known), ",.0f"), f"{column.mean():.2f}"]
            total += ["", _written(geometric_mean(ratios), ".2f")]
        seeds = runs["seed"].nunique()
        notes = [f"Mean regret ± its 95% interval over {seeds:,} seed{'s' * (seeds > 1)}."]
        notes += [f"The best known is at ε = {EPSILON:g}.", self._skipped_note()]
        return Table("Scoreboard", header, 1, {"": [*body, total]}, notes)

    def _setting(self, row: Row, options: dict[str, Any]) -> dict[str, Any]:
        given = self._options[row.name] or {}
        single = {
            key: [value] if isinstance(value, list) else value for key, value in given.items()
        }
        return single | {"title": row.name, "delta": options.get("delta", row.delta)}

    def _skipped_note(self) -> str:
        absent = ", ".join(f"{row.name} ({row.environment['path']})" for row in self.skipped)
        return f"Skipped, since no folder holds the file: {absent}." if absent else ""


def geometric_mean(ratios: Floats) -> Interval:
    """Of the columns' means, with a 95% interval by the delta method. Each row is a seed."""
    means = ratios.mean(axis=0)
    if not (means > 0).all():
        return Interval(means.min(), math.nan, math.nan)
    return interval(np.exp(np.log(means).mean()) * (ratios / means).mean(axis=1))


def _written(value: Interval, form: str) -> str:
    margin = "" if math.isnan(value.high) else f" ± {value.high - value.mean:{form}}"
    return f"{value.mean:{form}}{margin}"
