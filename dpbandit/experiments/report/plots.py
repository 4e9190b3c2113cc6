"""Drawing a figure with seaborn, without pyplot's figure list and without changing its settings."""

import io
import math
import textwrap
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.report import style
from dpbandit.experiments.report.axes import XAxis, mark_y
from dpbandit.experiments.report.series import Layout, Panel
from dpbandit.experiments.report.style import AS_TYPED
from dpbandit.experiments.report.tables import delta_note
from dpbandit.experiments.spec import labels
from dpbandit.experiments.spec.views import FigureSpec

_REFERENCE: dict[str, Any] = {"color": "black", "linewidth": 0.8, "zorder": 2}
_REFERENCE_DASHES = ["-.", ":", "--"]
_LEGEND_LETTERS_AN_INCH = 14
_MOST_MARKERS = 15


class ResultsFigure(Figure):
    """A figure that a notebook shows even before pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def rendered(figure: Figure, kind: str) -> bytes:
    """A figure as the content of a "png" or "pdf" file."""
    content = io.BytesIO()
    with mpl.rc_context(style.theme()):
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(content, format=kind, dpi=160, metadata=metadata)
    return content.getvalue()


def draw(results: Frames, spec: FigureSpec) -> Figure:
    layout = Layout(results, spec)
    panels = layout.panels or [Panel("no finished runs")]
    lines = [line for panel in panels for line in panel.lines]
    lines.sort(key=lambda line: ("agent", "published", "uniform").index(line.kind))
    styles = style.assign(results.manifest.cells, lines)
    for line in lines:
        if line.kind == "agent" and (
            not layout.along or line.points[0][0] is None or len(line.points) > _MOST_MARKERS
        ):
            styles[line.label]["marker"] = ""
    axis = XAxis(spec, layout, lines)
    columns = _columns(panels)
    rows = math.ceil(len(panels) / columns)
    width, height = (7.0, 4.2) if len(panels) == 1 else (max(7.0, 3.5 * columns), 2.9 * rows + 0.3)
    with mpl.rc_context(style.theme()):
        figure = ResultsFigure(layout="constrained")
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, index + 1)
            _draw_panel(axes, panel, spec, axis, styles)
            if index + columns >= len(panels):
                axes.set_xlabel(spec.xlabel or _x_label(spec.x), **AS_TYPED)
            if index % columns == 0:
                axes.set_ylabel(spec.ylabel or _y_label(layout), **AS_TYPED)
        title = spec.title or results.manifest.title
        if title:
            figure.suptitle(textwrap.fill(title, int(width * 10.5)), **AS_TYPED)
        legend_rows = _add_legend(figure, styles, spec, _caption(results, layout), width)
        figure.set_size_inches(width, height + 0.21 * legend_rows + 0.3 * bool(title))
    return figure


def _draw_panel(
    axes: Axes, panel: Panel, spec: FigureSpec, axis: XAxis, styles: dict[str, dict[str, Any]]
) -> None:
    drawn = [axis.arrays(line) for line in panel.lines]
    if drawn:
        x, y = np.hstack(drawn)[:2]
        hue = np.repeat(np.arange(len(drawn)), [len(arrays[0]) for arrays in drawn])
        sns.lineplot(x=x, y=y, hue=hue, estimator=None, sort=False, legend=False, ax=axes)
    for line, artist, (x, _, low, high) in zip(panel.lines, axes.lines, drawn, strict=True):
        look = styles[line.label]
        artist.set(label=line.label, **look)
        if line.kind == "agent" and len(x) > 1:
            axes.fill_between(x, low, high, color=look["color"], alpha=0.17, linewidth=0)
        elif line.kind == "agent":
            axes.vlines(x, low, high, color=look["color"])
    axis.mark(axes)
    mark_y(
        axes, np.concatenate([arrays[1] for arrays in drawn] or [[]]), log="y" in (spec.log or "")
    )
    if spec.slopes is not None:
        _draw_slopes(axes, panel, spec, styles)
    axes.set_title("\n".join(labels.wrapped(panel.title, 36)), **AS_TYPED)
    sns.despine(ax=axes)


def _draw_slopes(
    axes: Axes, panel: Panel, spec: FigureSpec, styles: dict[str, dict[str, Any]]
) -> None:
    """List the fitted slopes, and draw the references through the middle of the lowest line."""
    fits = {line.label: line.fit(spec.fit_from) for line in panel.lines if line.kind == "agent"}
    found = {label: fit for label, fit in fits.items() if fit}
    if not found:
        return
    _, middle_x, middle_y = min(found.values(), key=lambda fit: fit[2])
    axes.set_ylim(axes.get_ylim())
    left, right = axes.dataLim.intervalx
    x = np.geomspace(max(left, spec.fit_from, middle_x * 1e-6), max(right, middle_x))
    for rank, slope in enumerate((spec.slopes or {}).values()):
        dashes = _REFERENCE_DASHES[rank % len(_REFERENCE_DASHES)]
        axes.plot(x, middle_y * (x / middle_x) ** slope, linestyle=dashes, **_REFERENCE)
    handles = [Line2D([], [], **styles[label]) for label in found]
    texts = [f"{fit[0]:.2f}" for fit in found.values()]
    falling = sum(fit[0] for fit in found.values()) < 0
    axes.legend(
        handles,
        texts,
        title="fitted slope",
        loc="lower left" if falling else "upper left",
        ncols=math.ceil(len(texts) / 3),
        fontsize=7.5,
        title_fontsize=7.5,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=0.8,
        labelspacing=0.2,
        markerscale=0.8,
    )


def _columns(panels: list[Panel]) -> int:
    """As many as the first option keeps its value for, so that two swept options form a grid."""
    firsts = [panel.title.partition(", ")[0] for panel in panels]
    run = firsts.count(firsts[0])
    if 2 <= run <= 5 and len(panels) % run == 0:
        return run
    return len(panels) if len(panels) <= 3 else min(4, math.ceil(math.sqrt(len(panels))))


def _add_legend(
    figure: Figure, styles: dict[str, dict[str, Any]], spec: FigureSpec, caption: str, width: float
) -> int:
    """Put one legend under all panels. Returns its height in lines."""
    entries = dict(styles)
    for rank, name in enumerate(spec.slopes or ()):
        dashes = _REFERENCE_DASHES[rank % len(_REFERENCE_DASHES)]
        entries[f"reference slope {name}"] = _REFERENCE | {"linestyle": dashes}
    letters = int(width * _LEGEND_LETTERS_AN_INCH)
    texts = [textwrap.fill(label, letters - 8) for label in entries]
    columns = _legend_columns([len(label) + 8 for label in texts], letters)
    caption = textwrap.fill(caption, letters)
    legend = figure.legend(
        [Line2D([], [], **look) for look in entries.values()],
        [""] * len(texts),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        handlelength=2.6,
        columnspacing=1.4,
        fontsize=9,
        title=caption,
        title_fontsize=8.5,
    )
    legend.get_title().set(color="#555555", **AS_TYPED)
    for entry, label in zip(legend.get_texts(), texts, strict=True):
        entry.set(text=label, **AS_TYPED)
    return math.ceil(len(texts) / columns) + 1 + caption.count("\n")


def _legend_columns(lengths: list[int], letters: int) -> int:
    """The fewest columns that give the fewest rows within the width."""
    for rows in range(1, len(lengths)):
        columns = np.array_split(lengths, math.ceil(len(lengths) / rows))
        if sum(column.max() for column in columns) <= letters:
            return len(columns)
    return 1


def _caption(results: Frames, layout: Layout) -> str:
    manifest = results.manifest
    seeds = len(manifest.seeds)
    parts = [f"Means over {seeds:,} seeds with 95% intervals." if seeds > 1 else "One seed."]
    parts.append(delta_note(manifest.cells))
    if manifest.score == layout.y == "reward":
        parts.append("The environment reports no regret.")
    if any(0 < len(final.get("seed", ())) < seeds for final in results.finals):
        parts.append("Some runs are missing.")
    if layout.omitted:
        parts.append("The sweep is too large to show whole.")
    return " ".join(filter(None, parts))


def _x_label(x: str) -> str:
    known = {"epsilon": "privacy budget ε", "dim": "dimension d", "horizon": "horizon T"}
    return known.get(x, labels.heading(x))


def _y_label(layout: Layout) -> str:
    name = labels.heading(layout.y)
    if layout.y in ("regret", "reward"):
        return f"final {name}" if layout.along else f"cumulative {name}"
    return name
