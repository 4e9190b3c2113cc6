"""Drawing one panel's lines, intervals and slopes."""

import math

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from dpbandit.experiments.report.figures import style
from dpbandit.experiments.report.figures.axes import XAxis
from dpbandit.experiments.report.figures.lettering import points
from dpbandit.experiments.report.figures.style import Style
from dpbandit.experiments.report.series import Panel
from dpbandit.experiments.spec.views import FigureSpec

_MOST_MARKERS = 15
_MARKER_GAP = 0.22  # along a curve, as a share of the panel's diagonal


def draw_lines(axes: Axes, panel: Panel, axis: XAxis, styles: dict[str, Style]) -> None:
    """Draw each line with its interval."""
    drawn, earlier = [axis.arrays(line) for line in panel.lines], len(axes.lines)
    if not drawn:
        return
    x, means = np.hstack(drawn)[:2]
    hue = np.repeat(np.arange(len(drawn)), [len(arrays[0]) for arrays in drawn])
    sns.lineplot(x=x, y=means, hue=hue, estimator=None, sort=False, legend=False, ax=axes)
    for index, (line, (x, _, low, high)) in enumerate(zip(panel.lines, drawn, strict=True)):
        artist, look = axes.lines[earlier + index], styles[line.label]
        artist.set(label=line.label, **look)
        if len(x) > _MOST_MARKERS:  # staggered, so that lines that coincide all show
            artist.set_markevery((_MARKER_GAP * (index + 1) / len(drawn), _MARKER_GAP))
        if line.kind == "agent" and len(x) > 1:
            axes.fill_between(x, low, high, color=look["color"], alpha=0.17, linewidth=0)
        elif line.kind == "agent":
            axes.vlines(x, low, high, color=look["color"])


def draw_slopes(axes: Axes, panel: Panel, spec: FigureSpec, styles: dict[str, Style]) -> None:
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
        axes.plot(x, middle_y * (x / middle_x) ** slope, **style.reference(rank))
    falling, size = sum(fit[0] for fit in found.values()) < 0, 0.9 * points("legend.fontsize")
    slopes = Legend(
        axes,
        [Line2D([], [], **styles[label]) for label in found],
        [f"{fit[0]:.2f}" for fit in found.values()],
        title="fitted slope",
        loc="lower left" if falling else "upper left",
        ncols=math.ceil(len(found) / 3),
        fontsize=size,
        title_fontsize=size,
        handletextpad=0.4,
        columnspacing=0.8,
        labelspacing=0.2,
    )
    axes.add_artist(slopes)
