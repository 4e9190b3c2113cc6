"""Results laid out as tables of text, ready for any format."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dpbandit.core.origin import BASELINES
from dpbandit.experiments.analysis import statistics
from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.report.facets import beyond_title, follows, grouped, part_of, varying
from dpbandit.experiments.report.origins import origin_notes, source_note
from dpbandit.experiments.report.series import slopes
from dpbandit.experiments.spec import labels
from dpbandit.experiments.spec.labels import amount, heading, listing
from dpbandit.experiments.spec.values import BUDGET, Options
from dpbandit.experiments.spec.views import TableSpec
from dpbandit.experiments.storage.manifest import Cell, Manifest

_DESCRIBED = ("agent", "privacy", "intake")


class Best(str):
    """An entry that is the best of its kind, or not significantly worse."""


@dataclass
class Table:
    """Rows in sections with headings. The first `text_columns` are text, the rest numbers.

    Attributes:
        across: The option whose values head the columns of numbers, if any.
        markup: The labels in it that hold TeX.
    """

    title: str
    header: list[str]
    text_columns: int
    sections: dict[str, list[list[str]]]
    notes: list[str]
    across: str = ""
    markup: Sequence[str] = ()


@dataclass
class _Entry:
    """A cell's results, or a published row.

    Attributes:
        texts: What it shows in each column.
        index: Of its cell, if all that cell's runs are finished.
    """

    agent: str
    params: Options
    texts: dict[str, str]
    index: int | None = None


def main(results: Frames) -> list[Table]:
    """The tables that the spec asks for, or else the summary; and any slopes."""
    found = of(results, results.manifest.tables or [TableSpec()])
    if len(fitted := slopes(results)):
        found.append(_slopes(fitted.to_dict("records")))
    return found


def everything(results: Frames) -> list[Table]:
    differ = any(pair.interval.mean for pair in results.paired)  # on one arm, no regrets do
    return main(results) + ([_differences(results)] if differ else [])


def of(results: Frames, specs: list[TableSpec]) -> list[Table]:
    manifest, found = results.manifest, []
    for spec in specs:
        names = spec.columns or [*_DESCRIBED, *_default_values(manifest, spec)]
        words = (*_DESCRIBED, "tuned", "epsilon", "delta", "horizon", *manifest.swept)
        texts = [name for name in dict.fromkeys(["agent", *names]) if name in words]
        numbers = [name for name in names if name not in words]
        if spec.across:
            texts = [name for name in texts if name != spec.across]
            numbers = [name for name in numbers if not name.startswith("uniform")]
            found += [_across(results, spec, texts, name) for name in numbers or [manifest.score]]
        else:
            found.append(_down(results, spec, texts, numbers))
    return found


def _default_values(manifest: Manifest, spec: TableSpec) -> list[str]:
    if spec.across:
        return spec.values
    beside = ["uniform", *manifest.baselines, *["horizon", "rows_used"] * manifest.replayed]
    names = spec.values or [manifest.score, *beside, *manifest.measures[:1], "seconds"]
    return list(dict.fromkeys([*names, *beside])) if manifest.score in names else names


def _down(results: Frames, spec: TableSpec, texts: list[str], numbers: list[str]) -> Table:
    """A row for each agent, in a section for each setting."""
    manifest, names, sections = results.manifest, texts + numbers, {}
    for section, entries in _sorted_out(
        results, spec, _entries(results, spec, texts, numbers)
    ).items():
        best = _best(results, spec, entries, numbers[0]) if numbers else set()
        for entry in entries:
            if entry.index in best:
                entry.texts[numbers[0]] = Best(entry.texts[numbers[0]])
        sections[section] = [[entry.texts.get(name, "") for name in names] for entry in entries]
    title, header = spec.title or manifest.title, list(map(heading, names))
    notes = _notes(results, spec, numbers)
    return Table(title, header, len(texts), sections, notes, markup=manifest.markup(spec))


def _across(results: Frames, spec: TableSpec, texts: list[str], name: str) -> Table:
    """One quantity, with a column for each value of a swept option."""
    manifest, key, sections = results.manifest, spec.across, {}
    everyone = _entries(results, spec, texts, [name])
    values = list(dict.fromkeys(entry.params[key] for entry in everyone if key in entry.params))

    def row(entry: _Entry) -> tuple[str, ...]:
        return tuple(entry.texts.get(n, "") for n in ("privacy", *texts) if n != "intake")

    for section, entries in _sorted_out(results, spec, everyone).items():
        shown = {
            row(entry): [*(entry.texts.get(n, "") for n in texts), *[""] * len(values)]
            for entry in entries
        }
        baselines: dict[str, list[str]] = {key: [] for key in ("uniform", *manifest.baselines)}
        for column, value in enumerate(values, len(texts)):
            # An agent that lacks the option, as `lasso` lacks epsilon, has one result for all.
            here = [entry for entry in entries if entry.params.get(key, value) == value]
            best = _best(results, spec, here, name)
            for entry in here:
                kind = Best if entry.index in best else str
                shown[row(entry)][column] = kind(entry.texts[name])
            for kept, totals in baselines.items():
                totals.append(" / ".join(sorted({e.texts.get(kept, "") for e in here} - {""})))
        sections[section] = list(shown.values())
        for kept, totals in baselines.items():
            if _quantity(name) == manifest.score and any(totals):
                label = BASELINES.get(kept, "uniform play")
                sections[section].append([label, *[""] * (len(texts) - 1), *totals])
    subject, title = f"{heading(name)} by {heading(key)}", spec.title or manifest.title
    title = f"{title}: {subject}" if title else subject[0].upper() + subject[1:]
    header = [*map(heading, texts), *map(labels.value, values)]
    notes = _notes(results, spec, [name])
    return Table(title, header, len(texts), sections, notes, heading(key), manifest.markup(spec))


def _best(results: Frames, spec: TableSpec, entries: list[_Entry], name: str) -> set[int]:
    """The cells to mark. Those on one stream compete, at each epsilon that any of them has."""
    if not spec.best:
        return set()
    name, found = _quantity(name), set()
    cells = {e.index: results.manifest.cells[e.index] for e in entries if e.index is not None}
    finals = results.finals
    scored = [index for index in cells if np.isfinite(finals[index].get(name, np.nan)).all()]
    for rivals in grouped(scored, lambda index: cells[index].stream).values():
        budgets = grouped(rivals, lambda index: cells[index].epsilon)
        exact = budgets.pop(math.inf, [])
        for private in budgets.values() or [[]]:
            if field := private + exact * (spec.best != "private"):
                found |= statistics.leaders({index: finals[index] for index in field}, name)
    return found


def _quantity(column: str) -> str:
    return column.removesuffix("_mean")


def _sorted_out(results: Frames, spec: TableSpec, entries: list[_Entry]) -> dict[str, list[_Entry]]:
    """The entries by section. Each one's label gets any option that nothing else shows."""
    manifest, all_params = results.manifest, [entry.params for entry in entries]
    free = [
        key
        for key in manifest.swept
        if key != spec.across and not follows(all_params, key, spec.across)
    ]
    keys = spec.rows
    if keys is None:
        keys = [key for key in free if key in manifest.shared and key != "epsilon"]
        keys = beyond_title(all_params, keys)
    shown = {*spec.columns, *(BUDGET if not spec.columns or "privacy" in spec.columns else ())}
    sections: dict[str, list[_Entry]] = defaultdict(list)
    for (part, agent), group in grouped(
        entries, lambda e: (part_of(e.params, keys), e.agent)
    ).items():
        varied = varying([entry.params for entry in group], (k for k in free if k not in shown))
        for entry in group:
            variant = listing(dict(part_of(entry.params, varied)), symbols=True)
            entry.texts["agent"] = labels.qualified(agent, variant)
        sections[listing(dict(part), symbols=True)] += group
    return sections


def _entries(
    results: Frames, spec: TableSpec, texts: list[str], numbers: list[str]
) -> list[_Entry]:
    manifest, entries = results.manifest, []
    for index, row in enumerate(results.summary.to_dict("records")):
        cell, finished = manifest.cells[index], row["status"] == "ok"
        if not spec.keeps(cell.agent, cell.params):
            continue
        row["uniform"] = row[f"uniform_{manifest.score}"]
        for key in manifest.baselines:
            total = f"{key}_{manifest.score}"
            row[f"{key}_mean"] = row.get(total, math.nan)
            row[f"{key}_ci_high"] = row.get(f"{total}_ci_high", math.nan)
        beside = ("uniform", *manifest.baselines)
        shown = {name: _number(row, name, spec.digits) for name in (*numbers, *beside)}
        shown |= {name: labels.value(row[name]) for name in texts if pd.notna(row[name])}
        if not finished and numbers:
            status = row["status"].partition(":")[0]
            shown[numbers[0]] = f"{shown[numbers[0]]} ({status})" if row["seeds"] else status
        epsilon = None if "epsilon" in (spec.across, *texts) else cell.epsilon
        delta = cell.delta if "delta" in cell.params and spec.across != "delta" else None
        model = manifest.model(cell) if spec.across == "epsilon" else cell.privacy
        shown["privacy"] = labels.budget(model, epsilon, delta, cell.unit).replace(" DP", "")
        label = labels.qualified(cell.agent, cell.overrides)
        entries.append(_Entry(label, cell.params, shown, index if finished else None))
    for item in manifest.published:
        for given in spec.rows_of(item):
            if not given.keys().isdisjoint(map(_quantity, numbers)):
                params = {key: given[key] for key in manifest.swept if key in given}
                shown = {n: labels.value(given.get(_quantity(n), "")) for n in (*texts, *numbers)}
                stated = "epsilon" in given and "epsilon" not in (spec.across, *texts)
                shown["privacy"] = f"ε = {labels.value(given['epsilon'])}" if stated else ""
                entries.append(_Entry(f"{item.label} (published)", params, shown))
    return entries


def _number(row: Any, name: str, digits: int | None) -> str:
    if name == "seeds":
        return labels.value(row[name])
    if name == "rows_used":
        return "" if math.isnan(row[name]) else f"{100 * row[name]:.3g}%"
    if name in row:
        return _with_margin(row[name], math.nan, digits)
    return _with_margin(row[f"{name}_mean"], row[f"{name}_ci_high"], digits)


def _with_margin(mean: float, high: float, digits: int | None = None) -> str:
    if digits is not None:
        return " ± ".join(f"{x:,.{digits}f}" for x in (mean, high - mean) if not math.isnan(x))
    if math.isnan(high):
        return amount(mean)
    like = max(abs(mean), high - mean)
    if 0 < like < 1e-3:
        return f"{mean:.2e} ± {high - mean:.1e}".replace("e-0", "e-")
    return f"{amount(mean, like)} ± {amount(high - mean, like)}"


def _notes(results: Frames, spec: TableSpec, names: list[str]) -> list[str]:
    manifest = results.manifest
    cells = [cell for cell in manifest.cells if spec.keeps(cell.agent, cell.params)]
    seeds = len(manifest.seeds)
    notes = [f"Means over {seeds:,} seeds ± a 95% interval." if seeds > 1 else "One seed."]
    notes += filter(None, [delta_note(cells), feedback_note(cells)])
    if manifest.score == "reward":
        notes.append("The environment reports no regret, so this shows reward: higher is better.")
    notes += origin_notes(results, cells)
    if tuned := list(dict.fromkeys(cell.agent for cell in cells if cell.tuned)):
        notes.append(f"Tuned on other seeds, at no charge to the budget: {', '.join(tuned)}.")
    ends = [labels.qualified(c.agent, listing(e)) for c in cells if (e := statistics.edges(c))]
    if ends:
        notes.append(
            f"Best at the edge of its grid, so try a wider one: {'; '.join(dict.fromkeys(ends))}."
        )
    if spec.best and names:
        notes.append(
            f"Marked: the {'highest' if _quantity(names[0]) == 'reward' else 'lowest'} "
            f"{heading(_quantity(names[0]))}{' of a private agent' * (spec.best == 'private')} at "
            "each setting and budget, and any not significantly worse (paired t-test, 5%)."
        )
    names = list(map(_quantity, names))
    cited = [
        item
        for item in manifest.published
        if item.source and any(name in row for row in spec.rows_of(item) for name in names)
    ]
    for source, items in grouped(cited, lambda item: item.source).items():
        notes.append(f"{', '.join(item.label for item in items)} (published): {source}.")
    return notes


def _differences(results: Frames) -> Table:
    manifest, sections = results.manifest, defaultdict(list)
    for pair in results.paired:
        cell, versus = manifest.cells[pair.cell], manifest.cells[pair.versus]
        section = listing(versus.params | cell.params, symbols=True)
        gap = _with_margin(pair.interval.mean, pair.interval.high)
        sections[section].append([cell.agent, versus.agent, gap])
    note = f"The agent's final {manifest.score} less the other's, seed by seed, ± a 95% interval."
    return Table(
        "Paired differences",
        ["agent", "versus", "difference"],
        2,
        sections,
        [note, *source_note(manifest.cells)],
    )


def _slopes(rows: list[Any]) -> Table:
    sections = defaultdict(list)
    several = len({row["figure"] for row in rows}) > 1
    for row in rows:
        section = ": ".join(filter(None, (row["figure"] if several else "", row["panel"])))
        sections[section].append([row["line"], row["reference"], f"{row['slope']:.2f}"])
    note = "Least squares on the logarithms of the means."
    return Table("Log-log slopes", ["agent", "reference", "fitted"], 2, sections, [note])


def feedback_note(cells: list[Cell]) -> str:
    """When rewards come, if late and alike for all these cells. A sweep of that has columns."""
    alike = cells and all(cell.feedback == cells[0].feedback for cell in cells)
    return labels.feedback(cells[0].feedback) if alike and cells[0].feedback else ""


def delta_note(cells: list[Cell]) -> str:
    """The delta of the private agents among these, as a sentence, or nothing."""
    private = [cell for cell in cells if cell.privacy != "none" and cell.delta >= 0]
    deltas = sorted({cell.delta for cell in private})
    if not deltas:
        return ""
    if len(deltas) > 1 and all(cell.delta == 1 / cell.horizon for cell in private):
        return "δ = 1/T."
    return f"δ = {' to '.join(dict.fromkeys(map(labels.value, (deltas[0], deltas[-1]))))}."
