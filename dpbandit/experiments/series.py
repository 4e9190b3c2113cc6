"""What a figure shows, as numbers: its panels, and the lines in each."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np

from dpbandit.experiments import wording
from dpbandit.experiments.fields import Options
from dpbandit.experiments.manifest import Cell
from dpbandit.experiments.results import Results
from dpbandit.experiments.statistics import Finals, interval
from dpbandit.experiments.views import FigureSpec
from dpbandit.experiments.wording import listing

MOST_PANELS = 24
MOST_LINES = 30
Item = TypeVar("Item")


@dataclass
class Line:
    """A point whose x is None holds for every x, as `lasso`'s regret does for every epsilon.

    Attributes:
        owner: The label of the agent whose colour it takes, if any.
        points: For each point: x, the mean of y, and the ends of its interval.
    """

    label: str
    kind: Literal["agent", "uniform", "published"]
    owner: str
    points: list[tuple[Any, float, float, float]]

    def fit(self, least: float) -> tuple[float, float, float] | None:
        """The log-log slope from x = `least` on, and the middle point that it passes through."""
        numeric = [point[:2] for point in self.points if isinstance(point[0], int | float)]
        usable = [(x, y) for x, y in numeric if least <= x < math.inf and x > 0 and y > 0]
        if len({x for x, _ in usable}) < 2:
            return None
        logs = np.log(usable)
        middle = np.exp(logs.mean(axis=0))
        return np.polyfit(logs[:, 0], logs[:, 1], 1)[0], middle[0], middle[1]


@dataclass
class Panel:
    title: str
    lines: list[Line] = field(default_factory=list)


class Layout:
    """The panels of one figure.

    Attributes:
        y: The quantity drawn.
        along: The swept option along which final values are joined, or "" for curves over rounds.
        omitted: Whether there were too many panels or lines to draw them all.
    """

    def __init__(self, results: Results, figure: FigureSpec) -> None:
        manifest = results.manifest
        self._results, self._figure = results, figure
        self.y = figure.y or manifest.score
        self.along = figure.x if figure.x in manifest.swept else figure.along
        members = [
            (cell, final)
            for cell, final in zip(manifest.cells, results.finals, strict=True)
            if final and figure.keeps(cell.agent, cell.place)
        ]
        places = [cell.place for cell, _ in members]
        free = [key for key in manifest.swept if key != self.along]
        self._free = [key for key in free if not _follows(places, key, self.along)]
        self._facet = figure.facet
        if self._facet is None:
            self._facet = [key for key in self._free if key in manifest.shared]
        corners = _corners(places, self._facet)
        self.omitted = len(corners) > MOST_PANELS
        titled = [k for k in self._facet if k == "setting" or not _follows(places, k, "setting")]
        self.panels = []
        for corner in corners[:MOST_PANELS]:
            inside = [member for member in members if _agrees(member[0].place, corner)]
            title = listing({key: corner[key] for key in titled if key in corner}, symbols=True)
            lines = [*self._agents(inside), *self._uniform(inside), *self._published(inside)]
            self.panels.append(Panel(title, [line for line in lines if line.points]))

    def _agents(self, members: list[tuple[Cell, Finals]]) -> Iterator[Line]:
        for agent, own in _grouped(members, lambda member: member[0].agent).items():
            varied = [k for k in self._free if len({cell.place.get(k) for cell, _ in own}) > 1]
            variants = _grouped(own, lambda member, keys=varied: _part(member[0].place, keys))
            self.omitted |= len(variants) > MOST_LINES
            for variant, group in list(variants.items())[:MOST_LINES]:
                cells = [cell for cell, _ in group]
                extra = {key: value for key, value in variant if key not in ("epsilon", "delta")}
                details = (listing(extra), cells[0].overrides, self._budget(cells))
                label = f"{agent} ({', '.join(filter(None, details))})"
                yield Line(label, "agent", agent, self._points(group, self.y))

    def _budget(self, cells: list[Cell]) -> str:
        """What the axis and the panel's title leave unsaid about the guarantee."""
        private = [cell for cell in cells if cell.privacy != "none"] or cells
        epsilons, told = {cell.epsilon for cell in private}, (self.along, *(self._facet or ()))
        epsilon = None if "epsilon" in told or len(epsilons) > 1 else private[0].epsilon
        delta = private[0].delta if "delta" in private[0].place and "delta" not in told else None
        return wording.budget(private[0].privacy, epsilon, delta)

    def _uniform(self, members: list[tuple[Cell, Finals]]) -> Iterator[Line]:
        """One line for each stream that the panel's agents meet."""
        name, manifest = f"uniform_{self.y}", self._results.manifest
        having = [member for member in members if name in member[1]]
        if self._figure.x not in ("round", self.along):
            return
        having.sort(key=lambda member: -len(member[1]["seed"]))
        streams = [group[0] for group in _grouped(having, lambda m: m[0].stream).values()]
        places = [cell.place for cell, _ in having]
        by_stream = [cell.place | {"": cell.stream} for cell, _ in having]
        of_stream = [key for key in manifest.swept if _follows(by_stream, key, "")]
        varied = [
            key
            for key in self._free
            if key in of_stream and len({place[key] for place in places if key in place}) > 1
        ]
        groups = _grouped(streams, lambda m: (m[0].overrides, _part(m[0].place, varied)))
        for (overrides, variant), group in list(groups.items())[:MOST_LINES]:
            details = ", ".join(filter(None, (listing(dict(variant)), overrides)))
            points = self._points(group, name)
            if self.along and len(group) == 1:
                on_stream = {
                    c.place.get(self.along) for c, _ in having if c.stream == group[0][0].stream
                }
                points = [(None, *point[1:]) for point in points] if len(on_stream) > 1 else points
            yield Line(
                f"uniform play ({details})" if details else "uniform play", "uniform", "", points
            )

    def _published(self, members: list[tuple[Cell, Finals]]) -> Iterator[Line]:
        figure, manifest = self._figure, self._results.manifest
        shown = {cell.agent for cell, _ in members}
        horizon = max(cell.horizon for cell, _ in members)
        values = {
            key: {cell.place[key] for cell, _ in members if key in cell.place} for key in self._free
        }
        for item in manifest.published:
            rows = [
                {"round": row.get("horizon", horizon)} | row
                for row in item.rows
                if (
                    figure.keeps(item.label, row)
                    or (item.agent in shown and figure.keeps(item.agent, row))
                )
                and all(row[key] in found for key, found in values.items() if key in row and found)
            ]
            rows = [row for row in rows if self.y in row and figure.x in row]
            varied = [key for key in self._free if len({row.get(key) for row in rows}) > 1]
            for variant, group in _grouped(rows, lambda row, keys=varied: _part(row, keys)).items():
                details = ", ".join(
                    filter(None, (listing(dict(variant), symbols=True), "published"))
                )
                points = [(row[figure.x], row[self.y], math.nan, math.nan) for row in group]
                yield Line(f"{item.label} ({details})", "published", item.agent, points)

    def _points(
        self, group: list[tuple[Cell, Finals]], name: str
    ) -> list[tuple[Any, float, float, float]]:
        x = self._figure.x
        points: list[tuple[Any, float, float, float]] = []
        for cell, final in group:
            if name not in final:
                continue
            if self.along:
                place = cell.place.get(x) if x == self.along else float(final[x].mean())
                points.append((place, *interval(final[name])))
            else:
                curves = self._results.read(cell)
                columns = (curves[x].mean(axis=0), *interval(curves[name]))
                points += zip(*(column.tolist() for column in columns), strict=True)
        return [point for point in points if not math.isnan(point[1]) and point[0] == point[0]]


def slope_rows(results: Results, figure: FigureSpec) -> Iterator[Options]:
    reference = ", ".join(figure.slopes or ())
    for panel in Layout(results, figure).panels:
        for line in panel.lines:
            if line.kind != "uniform" and (fit := line.fit(figure.fit_from)):
                names = {"figure": figure.name, "panel": panel.title, "line": line.label}
                yield names | {"slope": fit[0], "reference": reference}


def _grouped(items: Iterable[Item], key: Any) -> dict[Any, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _part(place: Options, keys: Iterable[str]) -> tuple[tuple[str, Any], ...]:
    return tuple((key, place[key]) for key in keys if key in place)


def _agrees(place: Options, corner: Options) -> bool:
    return all(place.get(key, value) == value for key, value in corner.items())


def _follows(places: list[Options], key: str, leader: str) -> bool:
    """Whether `key` varies only as `leader` does, as two options in the same rows may."""
    pairs = {(place[leader], place[key]) for place in places if leader in place and key in place}
    return len({value for _, value in pairs}) > 1 and len(pairs) == len(dict(pairs))


def _corners(places: list[Options], facet: list[str]) -> list[Options]:
    """The panels' places. A cell that lacks one of the options joins every panel that fits."""
    parts = list(dict.fromkeys(_part(place, facet) for place in places))
    shapes = {tuple(key for key, _ in part) for part in parts}
    covered = {
        _part(dict(part), shape)
        for part in parts
        for shape in shapes
        if set(shape) < set(dict(part))
    }
    return [dict(part) for part in parts if part not in covered]
