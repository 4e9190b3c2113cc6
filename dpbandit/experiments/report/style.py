"""How each line is drawn. A built-in agent has the same colour in every figure."""

import itertools
from collections import Counter
from typing import Any

import seaborn as sns

from dpbandit.experiments.report.series import Line
from dpbandit.experiments.storage.manifest import Cell

AS_TYPED: dict[str, Any] = {"parse_math": False}  # a user's dollar signs are not mathematics
HEADLINE = "dp-cfw"
BUILT_IN = {
    "dp-cfw": ("#d1112b", "o"),
    "dp-fw": ("#f28e1c", "s"),
    "dp-hdb": ("#1f6fc0", "^"),
    "batch-fw": ("#8c5a2b", "v"),
    "fliphat": ("#8a4fc7", "D"),
    "dp-ucb": ("#17becf", "P"),
    "ldp-sgd": ("#e87fc4", "X"),
    "lasso": ("#1b8a3c", "<"),
    "linucb": ("#20295c", ">"),
    "lints": ("#93b7e8", "h"),
    "fw": ("#a9b320", "p"),
    "fixed": ("#708090", "d"),
    "uniform": ("#b0b0b0", "*"),
}
_SPARE = [
    *("#7b2d6b", "#b8860b", "#006d6f", "#4c9be8", "#d95f3b"),
    *("#5fae57", "#5a4fcf", "#c2557f", "#6b6b2a", "#404040"),
]
_DASHES = ["-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (9, 2))]
_UNIFORM_DASHES = [(0, (4, 3)), (0, (1, 2)), (0, (6, 2, 1, 2))]


def theme() -> dict[Any, Any]:
    """Matplotlib settings, for use inside `rc_context`."""
    style = sns.axes_style("whitegrid", {"grid.color": "#e8e8e8", "axes.edgecolor": "#777777"})
    return {
        **style,
        **sns.plotting_context("paper", font_scale=1.15),
        "font.sans-serif": ["DejaVu Sans"],  # ships with Matplotlib, and has the Greek letters
        "pdf.fonttype": 42,
        "text.usetex": False,
    }


def assign(cells: list[Cell], lines: list[Line]) -> dict[str, dict[str, Any]]:
    """`Line2D` properties by label. Lines of one colour differ in their dashes."""
    owners = _owners(cells)
    styles: dict[str, dict[str, Any]] = {}
    used: Counter[object] = Counter()
    for line in lines:
        if line.label in styles:
            continue
        color, marker = owners.get(line.owner, ("#333333", "*"))
        rank = used[line.kind, color]
        used[line.kind, color] += 1
        if line.kind == "uniform":
            dashes = _UNIFORM_DASHES[rank % len(_UNIFORM_DASHES)]
            line_style = {"color": "#444444", "linestyle": dashes, "linewidth": 1.2, "zorder": 5}
            line_style["marker"] = ""
        elif line.kind == "published":
            line_style = {"color": color, "linestyle": ":", "linewidth": 1.0, "zorder": 6}
            line_style |= {"marker": "osD^v"[rank % 5], "markersize": 7, "markerfacecolor": "none"}
            line_style |= {"markeredgecolor": color, "markeredgewidth": 1.3}
        else:
            leads = color == BUILT_IN[HEADLINE][0]
            line_style = {
                "color": color,
                "linestyle": _DASHES[rank % len(_DASHES)],
                "marker": marker,
            }
            line_style |= {"linewidth": 2.6 if leads else 1.5, "zorder": 4 if leads else 3}
            line_style |= {"markersize": 5.5, "markeredgecolor": "white", "markeredgewidth": 0.4}
        styles[line.label] = line_style
    return styles


def _owners(cells: list[Cell]) -> dict[str, tuple[str, str]]:
    """Each agent's colour and marker, by label."""
    spare = zip(itertools.cycle(_SPARE), itertools.cycle("osD^vPX"))
    owners: dict[str, tuple[str, str]] = {}
    for cell in cells:
        if cell.agent not in owners:
            color, marker = BUILT_IN.get(cell.name) or BUILT_IN.get(cell.agent) or next(spare)
            owners[cell.agent] = cell.color or color, marker
    return BUILT_IN | owners
