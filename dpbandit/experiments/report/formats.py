"""Tables as terminal text, Markdown, HTML, LaTeX and CSV. In each, a user's text stays text."""

import csv
import functools
import itertools
import re
import shutil
import sys
from collections.abc import Callable
from html import escape

import pandas as pd

from dpbandit.experiments.report import tex
from dpbandit.experiments.report.tables import Best, Table
from dpbandit.experiments.spec import labels

_NARROWEST = 11
_PLAIN = {"ε": "eps", "δ": "delta", "∞": "inf", "√": "sqrt ", "±": "+-"}


def text(tables: list[Table], most_rows: int = 150) -> str:
    """Plain columns that fit the terminal."""
    width = min(shutil.get_terminal_size((100, 0)).columns, 120)
    pages = ("\n".join(_lines(table, width, most_rows)) for table in tables)
    return _printable("\n\n".join(pages)) + "\n"


def _printable(entry: str) -> str:
    """With a plain stand-in for each character that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for symbol, plain in _PLAIN.items():
        if not symbol.encode(encoding, "ignore"):
            entry = entry.replace(symbol, plain)
    return entry.encode(encoding, "backslashreplace").decode(encoding)


def _lines(table: Table, width: int, most_rows: int) -> list[str]:
    listed = [(section, row) for section, rows in table.sections.items() for row in rows]
    shown = [(section, _written(row, _printable, "*{}")) for section, row in listed[:most_rows]]
    widths, gap = _fitted(table, [row for _, row in shown], width)

    def laid_out(row: list[str]) -> list[str]:
        wrapped = [_wrapped(entry, size) for entry, size in zip(row, widths, strict=True)]
        return [
            gap.join(
                part.ljust(size) if column < table.text_columns else part.rjust(size)
                for column, (part, size) in enumerate(zip(parts, widths, strict=True))
            ).rstrip()
            for parts in itertools.zip_longest(*wrapped, fillvalue="")
        ]

    lines = [*labels.wrapped(_one_line(table.title), width), *laid_out(table.header)]
    lines.append(gap.join("-" * size for size in widths))
    for section, group in itertools.groupby(shown, key=lambda pair: pair[0]):
        lines += labels.wrapped(f"[{_one_line(section)}]" if section else "", width)
        lines += [line for _, row in group for line in laid_out(row)]
    if len(listed) > most_rows:
        lines.append(f"... and {len(listed) - most_rows:,} more rows")
    return lines + labels.wrapped(_one_line(" ".join(table.notes)), width)


def _fitted(table: Table, rows: list[list[str]], width: int) -> tuple[list[int], str]:
    """The columns' widths and their gap. Headers wrap first, then margins, then text."""
    words = [max(name.split(), key=len, default="") for name in table.header]
    stacked = [
        [max(entry.replace(" ± ", "\n± ").split("\n"), key=len) for entry in row] for row in rows
    ]
    layouts = (
        (table.header, rows, "  "),
        (words, rows, "  "),
        (words, rows, " "),
        (words, stacked, "  "),
    )
    for header, body, gap in layouts:
        widths = [max(1, *map(len, column)) for column in zip(header, *body, strict=True)]
        excess = sum(widths) + len(gap) * (len(widths) - 1) - width
        if excess <= 0:
            break
    for _ in range(excess):
        widest = max(range(table.text_columns), key=widths.__getitem__)
        widths[widest] -= widths[widest] > _NARROWEST
    return widths, gap


def _wrapped(entry: str, size: int) -> list[str]:
    """An entry's lines. A margin that does not fit goes under its mean."""
    if len(entry) > size and " ± " in entry:
        return entry.replace(" ± ", "\n± ").splitlines()
    return labels.wrapped(entry, size)


def markdown(tables: list[Table]) -> str:
    blocks = []
    for table in tables:
        escaped = functools.partial(tex.around, markup=table.markup, escape=_for_markdown)
        header, rows, texts = _flat(table)
        rule = "|" + "---|" * texts + "--:|" * (len(header) - texts)
        lines = [f"| {' | '.join(_written(row, escaped, '**{}**'))} |" for row in (header, *rows)]
        title, notes = _written([table.title, " ".join(table.notes)], escaped)
        blocks += [f"### {title}"] * bool(title) + ["\n".join([lines[0], rule, *lines[1:]]), notes]
    return "\n\n".join(blocks) + "\n"


def _for_markdown(entry: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", entry)


def html(tables: list[Table], most_rows: int = 150) -> str:
    """For a notebook, which is told not to read dollar signs as mathematics."""
    lines = ['<div class="tex2jax_ignore mathjax_ignore">']
    for table in tables:
        header, rows, texts = _flat(table)
        sides = ["left"] * texts + ["right"] * (len(header) - texts)
        lines.append(f"<table><caption>{escape(table.title)}</caption>")
        for tag, row in [("th", header), *(("td", row) for row in rows[:most_rows])]:
            entries = (
                f'<{tag} style="text-align: {side}">{entry}</{tag}>'
                for side, entry in zip(sides, _written(row, escape, "<b>{}</b>"), strict=True)
            )
            lines.append(f"<tr>{''.join(entries)}</tr>")
        more = [f"{len(rows) - most_rows:,} more rows are left out."] * (len(rows) > most_rows)
        lines.append(f"</table><p>{escape(' '.join(more + table.notes))}</p>")
    return "\n".join([*lines, "</div>"])


def latex(tables: list[Table]) -> str:
    lines = []
    for table in tables:
        escaped = functools.partial(tex.around, markup=table.markup)
        header, rows, texts = _flat(table)
        numbers = len(header) - texts
        caption = " ".join([f"{table.title}."] * bool(table.title) + table.notes)
        first, *body = (
            " & ".join(_written(row, escaped, r"\textbf{{{}}}")) + r" \\" for row in (header, *rows)
        )
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{escaped(_one_line(caption))}}}"]
        lines += [r"\smallskip\small\setlength{\tabcolsep}{4pt}"]
        lines += [rf"\begin{{tabular}}{{{'l' * texts}{'r' * numbers}}}", r"\toprule"]
        if table.across:
            spanner = rf"\multicolumn{{{numbers}}}{{c}}{{{escaped(table.across)}}}"
            lines += ["& " * texts + spanner + r" \\", rf"\cmidrule{{{texts + 1}-{len(header)}}}"]
        lines += [first]
        for index, group in enumerate(table.sections.values()):
            lines += [r"\addlinespace" if index else r"\midrule", *body[: len(group)]]
            body = body[len(group) :]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def _written(row: list[str], escaped: Callable[[str], str], marked: str = "") -> list[str]:
    """A row's entries, each escaped and on one line, with the best in the form `marked`."""
    return [
        (marked if isinstance(entry, Best) else "{}").format(escaped(_one_line(entry)))
        for entry in row
    ]


def _flat(table: Table) -> tuple[list[str], list[list[str]], int]:
    """The header, the rows and the number of text columns, with sections as a first column."""
    if not any(table.sections):
        return table.header, table.sections.get("", []), table.text_columns
    rows = [
        ["" if index else section, *row]
        for section, group in table.sections.items()
        for index, row in enumerate(group)
    ]
    return ["setting", *table.header], rows, table.text_columns + 1


def _one_line(entry: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", entry)


def comma_separated(frame: pd.DataFrame) -> str:
    """CSV with text in quotes, and an apostrophe before any that a spreadsheet would run."""

    def inert(entry: object) -> object:
        return (
            f"'{entry}" if isinstance(entry, str) and entry.startswith(tuple("=+-@\t\r")) else entry
        )

    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].map(inert)
    safe.columns = frame.columns.map(inert)
    header = safe.head(0).to_csv(index=False, lineterminator="\n")
    return header + safe.to_csv(
        index=False, header=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
