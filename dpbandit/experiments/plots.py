"""Drawing a figure with seaborn, without pyplot's figure list and without changing its settings."""

import io
import math
import textwrap
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dpbandit.experiments import looks, wording
from dpbandit.experiments.results import Results
from dpbandit.experiments.series import Layout, Line, Panel
from dpbandit.experiments.views import FigureSpec

_AS_TYPED: dict[str, Any] = {"parse_math": False}  # a user's dollar signs are not mathematics
_REFERENCE: dict[str, Any] = {"color": "black", "linewidth": 0.8, "zorder": 2}
_REFERENCE_DASHES = ["-.", ":", "--"]
_WIDE_RANGE = 8  # a swept option that spans this ratio gets a log axis
_LEGEND_LETTERS_AN_INCH = 14


class ResultsFigure(Figure):
    """A figure that a notebook shows even before pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def rendered(figure: Figure, kind: str) -> bytes:
    """A figure as the content of a "png" or "pdf" file."""
    content = io.BytesIO()
    with mpl.rc_context(looks.theme()):
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(content, format=kind, dpi=160, metadata=metadata)
    return content.getvalue()


def draw(results: Results, spec: FigureSpec) -> Figure:
    layout = Layout(results, spec)
    panels = layout.panels or [Panel("no finished runs")]
    lines = [line for panel in panels for line in panel.lines]
    lines.sort(key=lambda line: ("agent", "published", "uniform").index(line.kind))
    styles = looks.assign(results.manifest.cells, lines)
    for line in lines:
        if line.kind == "agent" and (not layout.along or line.points[0][0] is None):
            styles[line.label]["marker"] = ""
    axis = _XAxis(spec, layout, lines)
    columns = _columns(panels)
    rows = math.ceil(len(panels) / columns)
    width, height = (6.4, 4.0) if len(panels) == 1 else (max(6.4, 3.5 * columns), 2.9 * rows + 0.3)
    with mpl.rc_context(looks.theme()):
        figure = ResultsFigure(layout="constrained")
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, index + 1)
            _draw_panel(axes, panel, spec, axis, styles)
            if index + columns >= len(panels):
                axes.set_xlabel(spec.xlabel or _x_label(spec.x), **_AS_TYPED)
            if index % columns == 0:
                axes.set_ylabel(spec.ylabel or _y_label(layout), **_AS_TYPED)
        title = spec.title or results.manifest.title
        if title:
            figure.suptitle(textwrap.fill(title, int(width * 10.5)), **_AS_TYPED)
        legend_rows = _add_legend(figure, styles, spec, _caption(results, layout), width)
        figure.set_size_inches(width, height + 0.21 * legend_rows + 0.3 * bool(title))
    return figure


class _XAxis:
    """Where x values stand. Text stands at even steps, and infinity one step past the rest."""

    def __init__(self, spec: FigureSpec, layout: Layout, lines: list[Line]) -> None:
        self.swept = spec.x == layout.along
        self.log = "x" in (spec.log or "")
        self.stands: dict[Any, float] = {}
        if not self.swept:
            return
        values = list(dict.fromkeys(x for line in lines for x, *_ in line.points if x is not None))
        finite = sorted(x for x in values if type(x) in (int, float) and x != math.inf)
        if len(finite) < 2 or any(isinstance(x, str | bool) for x in values):
            self.log, self.stands = False, {x: index for index, x in enumerate(values)}
            return
        if spec.log is None:
            self.log = finite[0] > 0 and finite[-1] >= _WIDE_RANGE * finite[0]
        self.stands = {x: x for x in finite}
        if math.inf in values:
            self.stands[math.inf] = (
                finite[-1] * 3 if self.log else 1.3 * finite[-1] - 0.3 * finite[0]
            )

    def arrays(self, line: Line) -> Any:
        """A line's x, mean, low and high. One that holds for every x spans the axis."""
        points = [(self.stands.get(x, x), *rest) for x, *rest in line.points]
        if points[0][0] is None:
            ends = min(self.stands.values(), default=0), max(self.stands.values(), default=1)
            points = [(end, *points[0][1:]) for end in ends]
        return np.array(sorted(points) if self.swept else points, float).T

    def mark(self, axes: Axes) -> None:
        if self.log:
            axes.set_xscale("log")
        if self.swept and len(self.stands) <= 8:
            labels = [wording.value(x) for x in self.stands]
            axes.set_xticks(list(self.stands.values()), labels, **_AS_TYPED)
            axes.xaxis.set_minor_locator(ticker.NullLocator())
        elif not self.log:
            _plain_ticks(axes.xaxis, 5)


def _draw_panel(
    axes: Axes, panel: Panel, spec: FigureSpec, axis: _XAxis, styles: dict[str, dict[str, Any]]
) -> None:
    log_y = "y" in (spec.log or "")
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
    means = np.concatenate([arrays[1] for arrays in drawn] or [[]])
    if log_y and (means > 0).any():
        axes.set_yscale("log")
        axes.set_ylim(means[means > 0].min() / 1.5, means.max() * 1.5)
    else:
        _plain_ticks(axes.yaxis, 6)
        if len(means) and means.min() >= 0:
            axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    if spec.slopes is not None:
        _draw_slopes(axes, panel, spec, styles)
    axes.set_title(textwrap.fill(panel.title, 38), **_AS_TYPED)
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
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    x = np.geomspace(max(axes.get_xlim()[0], spec.fit_from, middle_x * 1e-6), axes.get_xlim()[1])
    for rank, slope in enumerate((spec.slopes or {}).values()):
        dashes = _REFERENCE_DASHES[rank % len(_REFERENCE_DASHES)]
        axes.plot(x, middle_y * (x / middle_x) ** slope, linestyle=dashes, **_REFERENCE)
    handles = [Line2D([], [], **styles[label]) for label in found]
    texts = [f"{fit[0]:.2f}" for fit in found.values()]
    small: dict[str, Any] = {"fontsize": "x-small", "title_fontsize": "x-small"}
    axes.legend(handles, texts, title="fitted slope", ncols=1 + (len(texts) > 3), **small)


def _plain_ticks(axis: Any, most: int) -> None:
    def label(value: float, _: object) -> str:
        return f"{value / 1e6:,g}M" if abs(value) >= 1e6 else f"{round(value, 12) + 0:,g}"

    axis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(label)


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
    labels = [textwrap.fill(label, letters - 8) for label in entries]
    longest = max(map(len, labels), default=0)
    columns = max(1, min(letters // (longest + 7), len(labels)))
    caption = textwrap.fill(caption, letters)
    legend = figure.legend(
        [Line2D([], [], **look) for look in entries.values()],
        [""] * len(labels),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        handlelength=2.6,
        columnspacing=1.4,
        fontsize=9,
        title=caption,
        title_fontsize=8.5,
    )
    legend.get_title().set(color="#555555", **_AS_TYPED)
    for entry, label in zip(legend.get_texts(), labels, strict=True):
        entry.set(text=label, **_AS_TYPED)
    return math.ceil(len(labels) / columns) + 1 + caption.count("\n")


def _caption(results: Results, layout: Layout) -> str:
    manifest = results.manifest
    seeds = len(manifest.seeds)
    parts = [f"Means over {seeds:,} seeds with 95% intervals." if seeds > 1 else "One seed."]
    parts.append(wording.delta_note(manifest.cells))
    if manifest.score == layout.y == "reward":
        parts.append("The environment reports no regret.")
    if any(0 < len(final.get("seed", ())) < seeds for final in results.finals):
        parts.append("Some runs are missing.")
    if layout.omitted:
        parts.append("The sweep is too large to show whole.")
    return " ".join(filter(None, parts))


def _x_label(x: str) -> str:
    known = {"epsilon": "privacy budget ε", "dim": "dimension d", "horizon": "horizon T"}
    return known.get(x, wording.heading(x))


def _y_label(layout: Layout) -> str:
    name = wording.heading(layout.y)
    if layout.y in ("regret", "reward"):
        return f"final {name}" if layout.along else f"cumulative {name}"
    return name
