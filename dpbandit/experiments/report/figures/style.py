"""How each line is drawn. Markers and dashes tell lines apart without their colours."""

import itertools
from collections import Counter
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.colors import to_hex

from dpbandit.experiments.report.series import Line
from dpbandit.experiments.storage.manifest import Cell

Style = dict[str, Any]  # `Line2D` properties

# The colours are Okabe and Ito's and Paul Tol's, which were chosen for colour-blind readers.
BUILT_IN = {
    "dp-cfw": ("#d55e00", "o"),
    "dp-fw": ("#e69f00", "s"),
    "dp-hdb": ("#0072b2", "^"),
    "batch-fw": ("#882255", "v"),
    "fliphat": ("#cc79a7", "D"),
    "dp-ucb": ("#56b4e9", "P"),
    "ldp-sgd": ("#aa4499", "X"),
    "lasso": ("#009e73", "<"),
    "linucb": ("#332288", ">"),
    "lints": ("#6699cc", "p"),
    "fw": ("#999933", "*"),
    "fixed": ("#777777", "d"),
    "uniform": ("#bbbbbb", "h"),
}
_SPARE_COLOURS = ["#004488", "#997700", "#117733", "#ee3377", "#663333", "#44aa99", "#222255"]
_MARKERS = [marker for _, marker in BUILT_IN.values()]
_DASHES = ["-", (0, (3, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)), (0, (1, 2.5)), (0, (9, 2))]
_UNIFORM_DASHES = [
    (0, dashes) for dashes in ((4, 3), (1, 2), (6, 2, 1, 2), (10, 2), (2, 5), (1, 5))
]
_REFERENCE_DASHES = ["-.", ":", "--"]


def theme(*, small: bool) -> dict[Any, Any]:
    """Settings for `rc_context`. A group of them gives way if the user has changed any in it."""
    grid = sns.axes_style("whitegrid", {"grid.color": "#e8e8e8", "axes.edgecolor": "#777777"})
    frame = {key: grid[key] for key in grid if key.startswith(("axes", "grid", "xtick", "ytick"))}
    frame |= {"xtick.major.size": 0, "ytick.major.size": 0}
    groups: list[dict[Any, Any]] = [
        frame | {"axes.spines.top": False, "axes.spines.right": False},
        {"axes.titlesize": "medium"},
        {"legend.fontsize": "small"},
        {"figure.titlesize": "medium" if small else "large"},
    ]
    if small:
        groups += [{"font.size": 8}, {"lines.linewidth": 1.1}, {"lines.markersize": 5}]
    untouched = (group for group in groups if not any(map(is_set, group)))
    return {key: value for group in untouched for key, value in group.items()}


def is_set(setting: Any) -> bool:
    """Whether the user has changed one of Matplotlib's settings."""
    return bool(mpl.rcParams[setting] != mpl.rcParamsDefault[setting])


def assign(cells: list[Cell], lines: list[Line], highlight: list[str]) -> dict[str, Style]:
    """Each line's style, by label. An agent's lines share its colour and differ in their dashes."""
    owners, ink = _owners(cells), mpl.rcParams["text.color"]
    width, size = mpl.rcParams["lines.linewidth"], mpl.rcParams["lines.markersize"]
    styles: dict[str, Style] = {}
    used: Counter[str] = Counter()

    def rank(key: str) -> int:
        used[key] += 1
        return used[key] - 1

    for line in lines:
        if line.label in styles:
            continue
        color, marker = owners.get(line.owner, (ink, "*"))
        if line.kind == "uniform":
            style = _guide(_UNIFORM_DASHES, rank("uniform")) | {"zorder": 5}
        elif line.kind == "published":
            style = _guide([":"], 0) | {"color": color, "markerfacecolor": "none", "zorder": 6}
            style |= {"marker": _MARKERS[rank("published") % len(_MARKERS)], "markersize": size}
            style |= {"markeredgecolor": color, "markeredgewidth": 0.8 * width}
        else:
            if used[marker] >= len(_DASHES):
                marker = min(reversed(_MARKERS), key=lambda other: used[other])
            nth = rank(marker)
            stands_out = line.owner in highlight
            style = {"color": color, "linestyle": _DASHES[nth % len(_DASHES)], "marker": marker}
            style |= {"linewidth": width * (1.8 if stands_out else 1), "zorder": 3 + stands_out}
            style |= {"markersize": 0.9 * size, "markeredgewidth": 0}
        styles[line.label] = style
    return styles


def reference(rank: int) -> Style:
    """The style of a reference slope."""
    return _guide(_REFERENCE_DASHES, rank) | {"linewidth": 0.5 * mpl.rcParams["lines.linewidth"]}


def _guide(dashes: list[Any], rank: int) -> Style:
    style = {"color": mpl.rcParams["text.color"], "linestyle": dashes[rank % len(dashes)]}
    return style | {"linewidth": 0.7 * mpl.rcParams["lines.linewidth"], "marker": ""}


def _owners(cells: list[Cell]) -> dict[str, tuple[str, str]]:
    """Each agent's colour and marker, by label. A built-in agent's are the same everywhere."""
    agents = {cell.agent: cell for cell in cells}
    built_in = {cell.name: label for label, cell in reversed(agents.items())}
    built_in |= {label: label for label in agents}
    owners = {label: BUILT_IN[name] for name, label in built_in.items() if name in BUILT_IN}
    taken = {part for look in owners.values() for part in look}
    colours = [*_SPARE_COLOURS, *(c for c, _ in BUILT_IN.values() if c not in taken)]
    markers = sorted(_MARKERS, key=taken.__contains__)
    spare = zip(itertools.cycle(colours), itertools.cycle(markers))
    users = (
        mpl.rcParams["axes.prop_cycle"].by_key().get("color") if is_set("axes.prop_cycle") else None
    )
    for index, (label, cell) in enumerate(agents.items()):
        color, marker = owners.get(label) or next(spare)
        owners[label] = (
            cell.color or (to_hex(users[index % len(users)]) if users else color),
            marker,
        )
    return BUILT_IN | owners
