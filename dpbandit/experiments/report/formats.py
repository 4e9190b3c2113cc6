"""Tables as terminal text, Markdown, LaTeX and CSV. In each, a user's text stays text."""

import csv
import itertools
import re
import shutil

import pandas as pd

from dpbandit.experiments.report.tables import Table
from dpbandit.experiments.spec import labels

_NARROWEST = 11
_LATEX = {
    **{special: "\\" + special for special in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"},
    **{"ε": r"$\varepsilon$", "δ": r"$\delta$", "∞": r"$\infty$", "√": r"$\surd$"},
}


def text(tables: list[Table], most_rows: int = 150) -> str:
    """Plain columns that fit the terminal."""
    width = min(shutil.get_terminal_size((100, 0)).columns, 120)
    return "\n\n".join("\n".join(_lines(table, width, most_rows)) for table in tables) + "\n"


def _lines(table: Table, width: int, most_rows: int) -> list[str]:
    listed = [(section, row) for section, rows in table.sections.items() for row in rows]
    shown = [(section, [_one_line(entry) for entry in row]) for section, row in listed[:most_rows]]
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
    def escaped(entry: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", _one_line(entry))

    blocks = []
    for table in tables:
        header, rows, texts = _flat(table)
        rule = "|" + "---|" * texts + "--:|" * (len(header) - texts)
        lines = [f"| {' | '.join(map(escaped, row))} |" for row in (header, *rows)]
        blocks += [f"### {escaped(table.title)}"] if table.title else []
        blocks += ["\n".join([lines[0], rule, *lines[1:]]), escaped(" ".join(table.notes))]
    return "\n\n".join(blocks) + "\n"


def latex(tables: list[Table]) -> str:
    def escaped(entry: str) -> str:
        return _one_line(entry).translate(str.maketrans(_LATEX))

    lines = []
    for table in tables:
        header, rows, texts = _flat(table)
        caption = " ".join([f"{table.title}."] * bool(table.title) + table.notes)
        first, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (header, *rows))
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{escaped(caption)}}}"]
        lines += [rf"\begin{{tabular}}{{{'l' * texts}{'r' * (len(header) - texts)}}}", r"\toprule"]
        lines += [first, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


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
