"""The notes that results on a table or a log carry."""

from dpbandit.core.origin import MODEL, REPLAY, RESAMPLED
from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.spec.labels import amount
from dpbandit.experiments.storage.manifest import Cell

_MADE_UP = {MODEL: "a model fitted to the log", RESAMPLED: "resampled rows"}


def source_note(cells: list[Cell]) -> list[str]:
    """A short warning for results that are not one pass over real rows."""
    kinds = {cell.origin.get("kind") for cell in cells}
    which = "Results" if len(kinds) == 1 else "Some results"
    return [f"{which} come from {words}." for kind, words in _MADE_UP.items() if kind in kinds]


def origin_notes(results: Frames, cells: list[Cell]) -> list[str]:
    """What the environments say of themselves, and what the runs show of them."""
    longest = {cell.origin.get("kind"): cell for cell in sorted(cells, key=lambda c: c.horizon)}
    notes = [note for cell in longest.values() for note in cell.origin.get("notes", ())]
    gaps = [
        pair.interval
        for pair in (results.paired if REPLAY in longest else ())
        if results.manifest.cells[pair.cell].origin.get("kind") == REPLAY
    ]
    if gaps and all(gap.low <= 0 <= gap.high for gap in gaps):
        notes.append("Replay cannot separate the agents: no paired difference is significant.")
    return notes + model_note(results) * (MODEL in longest)


def model_note(results: Frames) -> list[str]:
    if "checked_rounds" not in results.summary:
        return []
    checked = results.summary.dropna(subset="model_error_ci_high")
    if not len(checked):
        return ["It takes two seeds to check the model against replay."]
    apart = (checked.model_error_ci_low > 0) | (checked.model_error_ci_high < 0)
    worst = checked.iloc[int(checked.model_error_mean.abs().argmax())]
    gap, margin = worst.model_error_mean, worst.model_error_ci_high - worst.model_error_mean
    like = max(abs(gap), margin)
    return [
        f"Over the rounds that both reach, up to {checked.checked_rounds.max():,.0f}, the model "
        f"differs significantly from replay in {apart.sum()} of {len(checked)} results; its "
        f"largest error is {amount(gap, like)} ± {amount(margin, like)} of reward a round."
    ]
