"""Results laid out as tables of text, ready for any format."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.report.facets import follows, grouped, part_of, varying
from dpbandit.experiments.report.series import slopes
from dpbandit.experiments.spec import labels
from dpbandit.experiments.spec.labels import amount, heading, listing
from dpbandit.experiments.spec.values import BUDGET, Options
from dpbandit.experiments.spec.views import TableSpec
from dpbandit.experiments.storage.manifest import Cell


@dataclass
class Table:
    """Rows in sections with headings. The first `text_columns` are text, the rest numbers."""

    title: str
    header: list[str]
    text_columns: int
    sections: dict[str, list[list[str]]]
    notes: list[str]


@dataclass
class _Entry:
    """A cell's results, or a published row."""

    agent: str
    params: Options
    privacy: str
    intake: str
    texts: dict[str, str]


def main(results: Frames) -> list[Table]:
    """The tables that the spec asks for, or else the summary."""
    manifest, found = results.manifest, []
    for spec in manifest.tables or [TableSpec()]:
        if spec.columns:
            found += [_across(results, spec, name) for name in spec.values or [manifest.score]]
        else:
            found.append(_down(results, spec))
    if len(fitted := slopes(results)):
        found.append(_slopes(fitted.to_dict("records")))
    return found


def everything(results: Frames) -> list[Table]:
    differ = any(pair.interval.mean for pair in results.paired)  # on one arm, no regrets do
    return main(results) + ([_differences(results)] if differ else [])


def _down(results: Frames, spec: TableSpec) -> Table:
    """A row for each agent, in a section for each setting."""
    manifest = results.manifest
    names = spec.values or [manifest.score, "uniform", *manifest.measures[:1], "seconds"]
    if manifest.score in names and "uniform" not in names:
        names = [*names, "uniform"]
    entries = _entries(results, spec, names)
    sections = defaultdict(list)
    for section, label, entry in _sorted_out(results, spec, entries):
        texts = [entry.texts.get(name, "") for name in names]
        sections[section].append([label, entry.privacy, entry.intake, *texts])
    header = ["agent", "privacy", "intake", *map(heading, names)]
    return Table(spec.title or manifest.title, header, 3, sections, _notes(results, spec, names))


def _across(results: Frames, spec: TableSpec, name: str) -> Table:
    """One quantity, with a column for each value of a swept option."""
    entries = _entries(results, spec, [name])
    values = list(
        dict.fromkeys(e.params[spec.columns] for e in entries if spec.columns in e.params)
    )
    rows: dict[str, dict[tuple[str, ...], dict[Any, str]]] = defaultdict(dict)
    uniform: dict[str, dict[Any, set[str]]] = defaultdict(lambda: defaultdict(set))
    for section, label, entry in _sorted_out(results, spec, entries):
        # An agent that lacks the option, as `lasso` lacks epsilon, has one result for all.
        spanned = [entry.params[spec.columns]] if spec.columns in entry.params else values
        row = rows[section].setdefault((label, entry.privacy), {None: entry.intake})
        for value in spanned:
            row[value] = entry.texts[name]
            if name == results.manifest.score and entry.texts.get("uniform"):
                uniform[section][value].add(entry.texts["uniform"])
    sections = {
        section: [
            [*names, row[None], *(row.get(v, "") for v in values)] for names, row in found.items()
        ]
        for section, found in rows.items()
    }
    for section, texts in uniform.items():
        played = [" / ".join(sorted(texts[value])) for value in values]
        sections[section].append(["uniform play", "", "", *played])
    title = spec.title or results.manifest.title
    subject = f"{heading(name)} by {heading(spec.columns)}"
    header = ["agent", "privacy", "intake", *map(labels.value, values)]
    notes = _notes(results, spec, [name])
    return Table(f"{title}: {subject}" if title else subject, header, 3, sections, notes)


def _sorted_out(
    results: Frames, spec: TableSpec, entries: list[_Entry]
) -> list[tuple[str, str, _Entry]]:
    """Each entry's section and its label there, which holds any other option that it varies."""
    manifest, all_params = results.manifest, [entry.params for entry in entries]
    free = [
        key
        for key in manifest.swept
        if key != spec.columns and not follows(all_params, key, spec.columns)
    ]
    keys = spec.rows
    if keys is None:
        keys = [key for key in free if key in manifest.shared and key != "epsilon"]
        if "setting" in keys:
            keys = [
                key for key in keys if key == "setting" or not follows(all_params, key, "setting")
            ]
    found = []
    for (part, agent), group in grouped(
        entries, lambda e: (part_of(e.params, keys), e.agent)
    ).items():
        varied = varying([entry.params for entry in group], (k for k in free if k not in BUDGET))
        for entry in group:
            label = labels.qualified(agent, listing(dict(part_of(entry.params, varied))))
            found.append((listing(dict(part), symbols=True), label, entry))
    return found


def _entries(results: Frames, spec: TableSpec, names: list[str]) -> list[_Entry]:
    manifest, entries = results.manifest, []
    for cell, row in zip(manifest.cells, results.summary.to_dict("records"), strict=True):
        if spec.keeps(cell.agent, cell.params):
            texts = {name: _text(row, name) for name in names if name != "uniform"}
            texts["uniform"] = amount(row[f"uniform_{manifest.score}"])
            if row["status"] != "ok":
                status = row["status"].partition(":")[0]
                texts[names[0]] = f"{texts[names[0]]} ({status})" if row["seeds"] else status
            epsilon = None if spec.columns == "epsilon" else cell.epsilon
            delta = cell.delta if "delta" in cell.params and spec.columns != "delta" else None
            privacy = labels.budget(
                manifest.model(cell) if epsilon is None else cell.privacy, epsilon, delta
            ).replace(" DP", "")
            label = labels.qualified(cell.agent, cell.overrides)
            entries.append(_Entry(label, cell.params, privacy, cell.intake, texts))
    for item in manifest.published:
        for given in spec.rows_of(item):
            if not given.keys().isdisjoint(names):
                params = {key: given[key] for key in manifest.swept if key in given}
                texts = {name: labels.value(given.get(name, "")) for name in names}
                stated = "epsilon" in given and spec.columns != "epsilon"
                privacy = listing({"epsilon": given["epsilon"]}, symbols=True) if stated else ""
                entries.append(_Entry(f"{item.label} (published)", params, privacy, "", texts))
    return entries


def _text(row: Any, name: str) -> str:
    if name == "seconds":
        return amount(row[name])
    return _with_margin(row[f"{name}_mean"], row[f"{name}_ci_high"])


def _with_margin(mean: float, high: float) -> str:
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
    notes += filter(None, [delta_note(cells)])
    if manifest.score == "reward":
        notes.append("The environment reports no regret, so this shows reward: higher is better.")
    if tuned := list(dict.fromkeys(cell.agent for cell in cells if cell.tuned)):
        notes.append(f"Tuned on other seeds, at no charge to the budget: {', '.join(tuned)}.")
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
    return Table("Paired differences", ["agent", "versus", "difference"], 2, sections, [note])


def _slopes(rows: list[Any]) -> Table:
    sections = defaultdict(list)
    several = len({row["figure"] for row in rows}) > 1
    for row in rows:
        section = ": ".join(filter(None, (row["figure"] if several else "", row["panel"])))
        sections[section].append([row["line"], row["reference"], f"{row['slope']:.2f}"])
    note = "Least squares on the logarithms of the means."
    return Table("Log-log slopes", ["agent", "reference", "fitted"], 2, sections, [note])


def delta_note(cells: list[Cell]) -> str:
    """The delta of the private agents among these, as a sentence, or nothing."""
    private = [cell for cell in cells if cell.privacy != "none" and cell.delta >= 0]
    deltas = sorted({cell.delta for cell in private})
    if not deltas:
        return ""
    if len(deltas) > 1 and all(cell.delta == 1 / cell.horizon for cell in private):
        return "δ = 1/T."
    return f"δ = {' to '.join(dict.fromkeys(map(labels.value, (deltas[0], deltas[-1]))))}."
