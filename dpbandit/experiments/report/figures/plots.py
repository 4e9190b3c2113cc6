"""Laying out a figure, in a new `Figure` or on the user's axes, without pyplot's figure list."""

import io
import math
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from dpbandit.checks import InputError
from dpbandit.core.origin import MODEL
from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.report.figures import legends, style
from dpbandit.experiments.report.figures.axes import XAxis, mark_y
from dpbandit.experiments.report.figures.lettering import Lettering, inches, points
from dpbandit.experiments.report.figures.panels import draw_lines, draw_slopes
from dpbandit.experiments.report.figures.saving import embed_truetype
from dpbandit.experiments.report.origins import source_note
from dpbandit.experiments.report.series import Layout, Panel
from dpbandit.experiments.report.tables import delta_note, feedback_note
from dpbandit.experiments.spec import labels
from dpbandit.experiments.spec.views import FigureSpec

Size = tuple[float, float]  # in inches
_WIDTH, _PANEL_WIDTH = 7.0, 3.5
_NARROWEST = 14  # a panel's width, in font sizes
_LEGEND_SHARE = 0.3  # of a height that the user has fixed


class ResultsFigure(Figure):
    """A figure that a notebook shows even before pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def rendered(figure: Figure, kind: str) -> bytes:
    """A figure as the content of a "png" or "pdf" file."""
    content = io.BytesIO()
    metadata = {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(content, format=kind, dpi=160, metadata=metadata)
    return content.getvalue()


def draw(results: Frames, spec: FigureSpec) -> Figure:
    """A new figure. One of a given size is for a paper, whose caption replaces title and notes."""
    with mpl.rc_context(style.theme(small=spec.size is not None)):
        plot, figure = _Plot(results, spec), ResultsFigure(layout="constrained")
        FigureCanvasAgg(figure)
        size = spec.size or (mpl.rcParams["figure.figsize"] * style.is_set("figure.figsize"))
        columns = _columns(plot.panels, size[0] if size else math.inf, spec)
        rows = math.ceil(len(plot.panels) / columns)
        width = size[0] if size else max(_WIDTH, _PANEL_WIDTH * columns)
        height = size[1] if len(size) > 1 else math.inf

        taken = np.zeros(2)  # beside, and above or below, the panels
        if title := spec.title or ("" if spec.size else results.manifest.title):
            plot.lettering.write(heading := figure.suptitle(""), title, width - 0.2)
            taken[1] += inches(heading)[1] + 0.1
        place = "below" if spec.legend is True else spec.legend
        if place == "below":
            room = width, _LEGEND_SHARE * height
            taken[1] += plot.legend(figure, place, room, full_note=not spec.size)[1] + 0.1
        elif place == "right":
            taken[0] += plot.legend(figure, place, (0.4 * width, height))[0]

        across = (width - taken[0]) / columns
        if height == math.inf:
            aspect = 0.28 if columns == 1 < rows else 0.45
            height = taken[1] + rows * min(aspect * across + 0.11 * points("font.size"), 4.2)
        figure.set_size_inches(width, height)
        margin = 5 * points("font.size") / 72  # for ticks and labels
        inner = across - margin, (height - taken[1]) / rows - 0.55 * margin
        for index, panel in enumerate(plot.panels):
            axes = figure.add_subplot(rows, columns, index + 1)
            plot.panel(axes, panel, inner)
            plot.label(axes, inner, x=index + columns >= len(plot.panels), y=index % columns == 0)
        if place and place not in ("below", "right"):
            plot.legend(figure.axes[0], place, inner)
    embed_truetype(figure)
    return figure


def draw_on(ax: Any, results: Frames, spec: FigureSpec) -> Figure:
    """Draw on the user's axes, one for each panel. A single one takes all lines."""
    given = list(np.ravel(ax))
    if not given or not all(isinstance(axes, Axes) for axes in given):
        raise InputError(f"ax must be Matplotlib axes, or a list of them, not {type(ax).__name__}")
    if len(given) == 1 and spec.facet is None:
        spec = spec.model_copy(update={"facet": []})
    plot = _Plot(results, spec)
    if len(given) < len(plot.panels):
        raise InputError(
            f"this figure has {len(plot.panels)} panels, and ax holds {len(given)}; "
            "pass more axes, or choose panels with where or facet"
        )
    for axes, panel in zip(given, plot.panels, strict=False):
        panel.title = ", ".join(filter(None, (spec.title, panel.title)))
        plot.panel(axes, panel, inches(axes))
        plot.label(axes, inches(axes), x=True, y=True)
    if spec.legend:
        plot.legend(given[0], "best" if spec.legend is True else spec.legend, inches(given[0]))
    figure: Figure = given[0].figure.figure  # the whole figure, if the axes are in a subfigure
    embed_truetype(figure)
    return figure


class _Plot:
    """A figure's panels and styles, ready to draw."""

    def __init__(self, results: Frames, spec: FigureSpec) -> None:
        self._results, self._spec = results, spec
        self._layout = Layout(results, spec)
        self.panels = self._layout.panels or [Panel("no finished runs")]
        self.lettering = Lettering(results.manifest.markup(spec))
        lines = [line for panel in self.panels for line in panel.lines]
        lines.sort(key=lambda line: ("agent", "published", "uniform").index(line.kind))
        self._styles = style.assign(results.manifest.cells, lines, spec.highlight)
        self._axis = XAxis(spec, self._layout, lines)

    def panel(self, axes: Axes, panel: Panel, size: Size) -> None:
        draw_lines(axes, panel, self._axis, self._styles)
        self._axis.mark(axes, size[0], self.lettering)
        mark_y(axes, size, log="y" in (self._spec.log or ""))
        if self._spec.slopes is not None:
            draw_slopes(axes, panel, self._spec, self._styles)
        if panel.title:
            self.lettering.write(axes.set_title(""), panel.title, size[0])

    def label(self, axes: Axes, size: Size, *, x: bool, y: bool) -> None:
        spec = self._spec
        if x:
            text = axes.set_xlabel("", visible=True)
            self.lettering.write(text, spec.xlabel or _x_label(spec.x), 0.95 * size[0])
        if y:
            text = axes.set_ylabel("", visible=True)
            room = size[1] - inches(axes.xaxis.label)[1] + inches(axes.title)[1]
            self.lettering.write(text, spec.ylabel or self._y_label(), room)

    def _y_label(self) -> str:
        """It names a model too, since a figure may have no legend."""
        modelled = any(cell.origin.get("kind") == MODEL for cell in self._results.manifest.cells)
        return labels.qualified(_y_label(self._layout, self._spec), "model" * modelled)

    def legend(
        self, parent: Figure | Axes, place: str, room: Size, *, full_note: bool = False
    ) -> Size:
        """Add the legend of all panels. Returns its size."""
        slopes = enumerate(self._spec.slopes or ())
        entries = self._styles | {f"slope {name}": style.reference(rank) for rank, name in slopes}
        note = " ".join(filter(None, self._method() * full_note + self._caveats()))
        return inches(legends.add(parent, entries, place, note, self.lettering, room))

    def _method(self) -> list[str]:
        manifest = self._results.manifest
        seeds = len(manifest.seeds)
        parts = [f"Means over {seeds:,} seeds with 95% intervals." if seeds > 1 else "One seed."]
        parts += [delta_note(manifest.cells), feedback_note(manifest.cells)]
        if manifest.score == self._layout.y == "reward":
            parts.append("The environment reports no regret.")
        return parts

    def _caveats(self) -> list[str]:
        seeds = len(self._results.manifest.seeds)
        missing = any(0 < len(final.get("seed", ())) < seeds for final in self._results.finals)
        return [
            *source_note(self._results.manifest.cells),
            "Some runs are missing." * missing,
            "The sweep is too large to show whole." * self._layout.omitted,
        ]


def _columns(panels: list[Panel], width: float, spec: FigureSpec) -> int:
    """As many as the first option keeps its value for, so that two swept options form a grid."""
    firsts = [panel.title.partition(", ")[0] for panel in panels]
    wanted = firsts.count(firsts[0])
    if not (2 <= wanted <= 5 and len(panels) % wanted == 0):
        wanted = len(panels) if len(panels) <= 3 else min(4, math.ceil(math.sqrt(len(panels))))
    narrowest = _NARROWEST * (1 if spec.slopes is None else 1.3) * points("font.size") / 72
    fitting = [count for count in range(2, wanted + 1) if count * narrowest <= width]
    return max((c for c in fitting if wanted % c == 0 or len(panels) > 6), default=1)


def _x_label(x: str) -> str:
    known = {"epsilon": "privacy budget ε", "dim": "dimension d", "horizon": "horizon T"}
    return known.get(x, labels.heading(x))


def _y_label(layout: Layout, spec: FigureSpec) -> str:
    name = labels.heading(layout.y)
    if spec.per_round:
        return f"{name.removesuffix(' total')} per round"
    if layout.y in ("regret", "reward"):
        return f"final {name}" if layout.along else f"cumulative {name}"
    return name
