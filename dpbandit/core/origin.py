"""What results should say about an environment that is made from data."""

from dataclasses import dataclass, field
from typing import Any

BASELINES = {"best_fixed": "best fixed arm", "logging": "logging policy"}
TABLE, RESAMPLED, REPLAY, MODEL = "table", "resampled", "replay", "model"


@dataclass(frozen=True, kw_only=True)
class Origin:
    """It is computed from all the rows, so it is for results and never reaches an agent.

    Attributes:
        kind: How rounds are made from rows: `TABLE`, `RESAMPLED`, `REPLAY` or `MODEL`.
        rows: The rows that rounds can be made from.
        baselines: For keys of `BASELINES` and "uniform", the mean "reward" a round, and where
            known the mean "regret" and the reward's 95% "margin".
        notes: Sentences for tables and figures.
        event: In a replay, the size of a typical reward's deviation from the mean, weighted by
            its share of the variance. Intervals allow for one more such event than was seen.
        too_few_events: Whether a log holds too few of those to tell any agents apart.
        replay: For a model, the options that replay its log in its place, with the most rounds.
    """

    kind: str
    rows: int
    baselines: dict[str, dict[str, float]]
    notes: list[str] = field(default_factory=list)
    event: float = 0.0
    too_few_events: bool = False
    replay: dict[str, Any] = field(default_factory=dict)
