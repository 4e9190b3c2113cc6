"""A figure's legend, fitted to the room that it has."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from dpbandit.experiments.report.figures.lettering import Lettering, inches, points
from dpbandit.experiments.report.figures.style import Style

_SPACING = {"handlelength": 2.7, "handletextpad": 0.5, "columnspacing": 1.0, "labelspacing": 0.3}
_HANDLE = 4.2  # an entry's width beside its text, in font sizes: the first three above
_SCALES = (1, 0.9, 0.8)


def add(
    parent: Figure | Axes,
    entries: dict[str, Style],
    place: str,
    note: str,
    lettering: Lettering,
    room: tuple[float, float],
) -> Legend:
    """A legend under `note`, within `room` inches if a slightly smaller font can get it there."""
    width, height = room

    def build(columns: int, size: float) -> Legend:
        handles = [Line2D([], [], **style) for style in entries.values()]
        fonts: dict[str, Any] = {"fontsize": size, "title_fontsize": size, "title": note}
        options: dict[str, Any] = _location(parent, place) | _SPACING | fonts
        legend = parent.legend(handles, [""] * len(handles), ncols=columns, **options)
        lettering.write(legend.get_title(), note, width - 2 * size / 72)
        for text, label in zip(legend.get_texts(), entries, strict=True):
            lettering.write(text, label, width - (_HANDLE + 1) * size / 72)
        return legend

    for scale in _SCALES:
        size = scale * points("legend.fontsize")
        legend = build(1, size)
        if place == "below":
            widths = [inches(text)[0] + _HANDLE * size / 72 for text in legend.get_texts()]
            legend.remove()
            legend = build(_columns(widths, width - size / 72), size)
        if scale == _SCALES[-1] or inches(legend)[1] <= height:
            break
        legend.remove()
    return legend


def _location(parent: Figure | Axes, place: str) -> dict[str, Any]:
    if place not in ("below", "right"):
        return {"loc": place}
    options: dict[str, Any] = {"frameon": False, "borderaxespad": 0.2, "borderpad": 0.2}
    if isinstance(parent, Figure):
        return options | {
            "loc": f"outside {'lower center' if place == 'below' else 'right center'}"
        }
    if place == "right":
        return options | {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    drop = (points("xtick.labelsize") + points("axes.labelsize") + 14) / 72
    shifted = parent.transAxes + ScaledTranslation(0, -drop, parent.figure.dpi_scale_trans)
    return options | {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": shifted}


def _columns(widths: list[float], room: float) -> int:
    """The fewest columns that give the fewest rows within the room."""
    for rows in range(1, len(widths)):
        columns = np.array_split(widths, -(-len(widths) // rows))
        if sum(column.max() for column in columns) <= room:
            return len(columns)
    return 1
