"""A figure's axes: where values stand, and how ticks are written."""

import math
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from dpbandit.experiments.report.series import Layout, Line
from dpbandit.experiments.report.style import AS_TYPED
from dpbandit.experiments.spec import labels
from dpbandit.experiments.spec.views import FigureSpec
from dpbandit.numerics.arrays import Floats

_WIDE_RANGE = 4  # a swept option that spans this ratio gets a log axis
_AXIS_LETTERS = 30  # across one of several panels


class XAxis:
    """Where x values stand. Text stands at even steps, and infinity one step past the rest."""

    def __init__(self, spec: FigureSpec, layout: Layout, lines: list[Line]) -> None:
        self.swept = spec.x == layout.along
        self.log = "x" in (spec.log or "")
        self._narrow = len(layout.panels) > 1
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
        thousands = self._narrow and axes.get_xlim()[1] >= 10_000
        texts = [
            _tick_label(x, thousands) if thousands and x == stand else labels.value(x)
            for x, stand in self.stands.items()
        ]
        crowded = self._crowded(texts)
        if not self.swept or (crowded and all(x == stand for x, stand in self.stands.items())):
            _plain_ticks(axes.xaxis, most=5 if self._narrow else 7, thousands=thousands)
            return
        slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if crowded else {}
        axes.set_xticks(list(self.stands.values()), texts, **slant, **AS_TYPED)
        axes.xaxis.set_minor_locator(ticker.NullLocator())

    def _crowded(self, texts: list[str]) -> bool:
        """Whether a label for each value would touch its neighbour's."""
        if len(texts) < 2:
            return False
        stands = np.array(list(self.stands.values()), float)
        stands = np.log(np.maximum(stands, 1e-300)) if self.log else stands
        lengths = np.array(list(map(len, texts)))
        room = np.diff(stands) / np.ptp(stands) * (_AXIS_LETTERS * (1 if self._narrow else 2))
        return bool((room < (lengths[1:] + lengths[:-1]) / 2 + 0.5).any())


def mark_y(axes: Axes, means: Floats, *, log: bool) -> None:
    if log and (means > 0).any():
        axes.set_yscale("log")
        axes.set_ylim(means[means > 0].min() / 1.5, means.max() * 1.5)
    elif len(means) and means.min() >= 0:
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    _plain_ticks(axes.yaxis, most=7)


def _plain_ticks(axis: Any, *, most: int, thousands: bool = False) -> None:
    """About `most` ticks, written as ordinary numbers."""
    locator: ticker.Locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10])
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        choices = (
            digits for digits in ((1, 2, 5), (1, 3)) if len(digits) * math.log10(high / low) <= most
        )
        locator = ticker.LogLocator(subs=next(choices, (1,)), numticks=most + 2)
        axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_locator(locator)
    axis.set_major_formatter(lambda value, _: _tick_label(value, thousands))


def _tick_label(value: float, thousands: bool) -> str:
    if 1e6 <= abs(value) < 1e10:
        return f"{value / 1e6:,g}M"
    if thousands and 1e3 <= abs(value) < 1e6:
        return f"{value / 1e3:g}k"
    return f"{value + 0:,g}".replace("e-0", "e-")
