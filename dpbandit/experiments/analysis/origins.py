"""What results add for a table or a log: its baselines, and how far it can be trusted."""

import math
from typing import Any

from dpbandit.core.origin import BASELINES, REPLAY
from dpbandit.experiments.spec.values import Options
from dpbandit.experiments.storage.manifest import Cell


def baseline_totals(cell: Cell, rounds: Any) -> Options:
    """The baselines' expected totals after some rounds, under names such as "logging_reward"."""
    return {
        f"{key}_{name}": means[name] * rounds
        for key, means in cell.origin.get("baselines", {}).items()
        for name in ("regret", "reward")
        if name in means
    }


def summary_columns(cell: Cell) -> Options:
    if not cell.origin:
        return {}
    row = baseline_totals(cell, cell.horizon)
    for key in BASELINES:
        if margin := cell.origin["baselines"].get(key, {}).get("margin", 0) * cell.horizon:
            total = row[f"{key}_reward"]
            row |= {f"{key}_reward_ci_low": total - margin, f"{key}_reward_ci_high": total + margin}
    replayed = cell.origin["kind"] == REPLAY
    row["rows_used"] = cell.horizon / cell.origin["rows"] if replayed else math.nan
    return row | {"source": cell.origin["kind"]}
