"""A figure's axes: where values stand, and how ticks are written."""

import functools
import math
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from dpbandit.experiments.report.figures.lettering import Lettering, points
from dpbandit.experiments.report.series import Layout, Line
from dpbandit.experiments.spec import labels
from dpbandit.experiments.spec.views import FigureSpec

_WIDE_RANGE = 4  # a swept option that spans this ratio gets a log axis
_LETTER = 0.65  # a digit's width, in font sizes


class XAxis:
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

    def mark(self, axes: Axes, width: float, lettering: Lettering) -> None:
        """Set the scale, and as many ticks as fit in `width` inches."""
        if self.log:
            axes.set_xscale("log")
        letters = width * 72 / (_LETTER * points("xtick.labelsize"))
        thousands = letters < 45 and axes.get_xlim()[1] >= 10_000
        texts = [
            _tick_label(x, thousands=True) if thousands and x == stand else labels.value(x)
            for x, stand in self.stands.items()
        ]
        crowded = self._crowded(texts, letters)
        if not self.swept or (crowded and all(x == stand for x, stand in self.stands.items())):
            _plain_ticks(axes.xaxis, room=letters / 6, thousands=thousands)
            return
        texts, properties = lettering.prepared(texts)
        if crowded:
            properties |= {"rotation": 35, "ha": "right"}
        axes.set_xticks(list(self.stands.values()), texts, **properties)
        axes.xaxis.set_minor_locator(ticker.NullLocator())

    def _crowded(self, texts: list[str], letters: float) -> bool:
        """Whether a label for each value would touch its neighbour's."""
        if len(texts) < 2:
            return False
        stands = np.array(list(self.stands.values()), float)
        stands = np.log(np.maximum(stands, 1e-300)) if self.log else stands
        lengths = np.array(list(map(len, texts)))
        room = np.diff(stands) / np.ptp(stands) * 0.9 * letters
        return bool((room < (lengths[1:] + lengths[:-1]) / 2 + 0.5).any())


def mark_y(axes: Axes, size: tuple[float, float], *, log: bool) -> None:
    """Fit the y axis to the lines of all the axes that share it, and set its ticks."""
    sharing = axes.get_shared_y_axes().get_siblings(axes)
    means = np.concatenate([[], *(line.get_ydata(False) for one in sharing for line in one.lines)])
    means = means[np.isfinite(means)]
    axes.autoscale(axis="y")
    if (log or axes.get_yscale() == "log") and (means > 0).any():
        axes.set_yscale("log")
        axes.set_ylim(means[means > 0].min() / 1.5, means.max() * 1.5)
    elif len(means) and means.min() >= 0:
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    width, height = np.array(size) * 72 / points("ytick.labelsize")  # in font sizes
    _plain_ticks(axes.yaxis, room=height / 1.7, thousands=width < 15)


def _plain_ticks(axis: Any, *, room: float, thousands: bool = False) -> None:
    """Ticks written as ordinary numbers, where there is room for about so many."""
    most = min(max(int(room), 2), 7)
    locator: ticker.Locator = ticker.MaxNLocator(max(most, 3), steps=[1, 2, 2.5, 5, 10])
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        decades = math.log10(high / low)
        choices = (digits for digits in ((1, 2, 5), (1, 3)) if len(digits) * decades <= most)
        if high > 5 * low:
            locator = ticker.LogLocator(subs=next(choices, (1,)), numticks=max(most, 3) + 1)
        axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_locator(locator)
    axis.set_major_formatter(functools.partial(_tick_label, thousands=thousands))


def _tick_label(value: float, _: object = None, *, thousands: bool) -> str:
    if 1e6 <= abs(value) < 1e10:
        return f"{value / 1e6:,g}M"
    if thousands and 1e3 <= abs(value) < 1e6:
        return f"{value / 1e3:g}k"
    if 0 < abs(value) < 1e-3:
        return labels.value(float(value))
    return f"{value + 0:,g}"
