"""What a figure shows, as numbers: its panels, and the lines in each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from dpbandit.core.origin import BASELINES
from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.analysis.statistics import RESIDUALS, Finals, interval_of
from dpbandit.experiments.report.facets import (
    agrees,
    beyond_title,
    corners,
    follows,
    grouped,
    part_of,
    varying,
)
from dpbandit.experiments.spec import labels
from dpbandit.experiments.spec.labels import listing
from dpbandit.experiments.spec.values import BUDGET, Options, matches
from dpbandit.experiments.spec.views import FigureSpec
from dpbandit.experiments.storage.manifest import Cell
from dpbandit.numerics.arrays import Floats

MOST_PANELS = 36
MOST_LINES = 30
_WINDOWS = 100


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

    def start_at(self, least: float) -> None:
        self.points = [
            p for p in self.points if not (isinstance(p[0], int | float) and p[0] < least)
        ]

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

    def __init__(self, results: Frames, figure: FigureSpec) -> None:
        manifest = results.manifest
        self._results, self._figure = results, figure
        self.y = figure.y or manifest.score
        self.along = figure.x if figure.x in manifest.swept else figure.along
        members = [
            (cell, final)
            for cell, final in zip(manifest.cells, results.finals, strict=True)
            if final and figure.keeps(cell.agent, cell.params)
        ]
        all_params = [cell.params for cell, _ in members]
        free = [key for key in manifest.swept if key != self.along]
        self._free = [key for key in free if not follows(all_params, key, self.along)]
        self._facet = figure.facet
        if self._facet is None:
            self._facet = [key for key in self._free if key in manifest.shared]
        found = corners(all_params, self._facet)
        self.omitted = len(found) > MOST_PANELS
        titled = beyond_title(all_params, self._facet)
        self.panels = []
        for corner in found[:MOST_PANELS]:
            inside = [member for member in members if agrees(member[0].params, corner)]
            title = listing({key: corner[key] for key in titled if key in corner}, symbols=True)
            lines = [*self._agents(inside), *self._baselines(inside), *self._published(inside)]
            if figure.xmin is not None:
                for line in lines:
                    line.start_at(figure.xmin)
            self.panels.append(Panel(title, [line for line in lines if line.points]))

    def _agents(self, members: list[tuple[Cell, Finals]]) -> Iterator[Line]:
        for agent, own in grouped(members, lambda member: member[0].agent).items():
            all_params = [cell.params for cell, _ in own]
            varied = beyond_title(all_params, varying(all_params, self._free))
            variants = grouped(own, lambda member, keys=varied: part_of(member[0].params, keys))
            self.omitted |= len(variants) > MOST_LINES
            for variant, group in list(variants.items())[:MOST_LINES]:
                cells = [cell for cell, _ in group]
                label = self._label(cells, dict(variant))
                yield Line(label, "agent", agent, self._points(group, self.y))

    def _label(self, cells: list[Cell], variant: Options) -> str:
        """A label that the user gave gets only what tells that agent's lines apart."""
        first, noted = cells[0], self._figure.privacy
        overrides = "" if first.labelled else first.overrides
        if noted is False or (noted is None and first.labelled):
            return labels.qualified(first.agent, listing(variant, symbols=True), overrides)
        extra = {key: value for key, value in variant.items() if key not in BUDGET}
        return labels.qualified(first.agent, listing(extra), overrides, self._budget(cells))

    def _budget(self, cells: list[Cell]) -> str:
        """What the axis and the panel's title leave unsaid about the guarantee."""
        private = [cell for cell in cells if cell.privacy != "none"] or cells
        epsilons, told = {cell.epsilon for cell in private}, (self.along, *(self._facet or ()))
        epsilon = None if "epsilon" in told or len(epsilons) > 1 else private[0].epsilon
        delta = private[0].delta if "delta" in private[0].params and "delta" not in told else None
        manifest = self._results.manifest
        model = manifest.model(private[0]) if "epsilon" in told else private[0].privacy
        return labels.budget(model, epsilon, delta, private[0].unit)

    def _baselines(self, members: list[tuple[Cell, Finals]]) -> Iterator[Line]:
        for key, label in {"uniform": "uniform play", **BASELINES}.items():
            yield from self._baseline(members, f"{key}_{self.y}", label)

    def _baseline(
        self, members: list[tuple[Cell, Finals]], name: str, label: str
    ) -> Iterator[Line]:
        """One line for each stream that the panel's agents meet."""
        if self._figure.x not in ("round", self.along):
            return
        having = [member for member in members if name in member[1]]
        streams = grouped(having, lambda member: member[0].stream)
        fullest = [max(group, key=lambda m: len(m[1]["seed"])) for group in streams.values()]
        all_params = [cell.params | {"": cell.stream} for cell, _ in having]
        varied = beyond_title(
            all_params, [key for key in self._free if follows(all_params, key, "")]
        )
        groups = grouped(fullest, lambda m: (m[0].overrides, part_of(m[0].params, varied)))
        for (overrides, variant), group in list(groups.items())[:MOST_LINES]:
            points = self._points(group, name)
            sharing = [cell.params for cell, _ in streams[group[0][0].stream]]
            if len(group) == 1 and varying(sharing, [self.along]):  # one stream for every x
                points = [(None, *point[1:]) for point in points]
            yield Line(
                labels.qualified(label, listing(dict(variant)), overrides),
                "uniform",
                "",
                points,
            )

    def _published(self, members: list[tuple[Cell, Finals]]) -> Iterator[Line]:
        figure, cells = self._figure, [cell for cell, _ in members]
        here = {
            key: [cell.params[key] for cell in cells if key in cell.params] for key in self._free
        }
        here = {key: values for key, values in here.items() if values}
        horizon = max(cell.horizon for cell in cells)
        for item in [] if figure.per_round else self._results.manifest.published:
            rows = [{"round": row.get("horizon", horizon)} | row for row in figure.rows_of(item)]
            rows = [row for row in rows if self.y in row and figure.x in row and matches(row, here)]
            varied = varying(rows, self._free)
            for variant, group in grouped(
                rows, lambda row, keys=varied: part_of(row, keys)
            ).items():
                label = labels.qualified(
                    item.label, listing(dict(variant), symbols=True), "published"
                )
                points = [(row[figure.x], row[self.y], math.nan, math.nan) for row in group]
                yield Line(label, "published", item.agent, points)

    def _points(
        self, group: list[tuple[Cell, Finals]], name: str
    ) -> list[tuple[Any, float, float, float]]:
        x, per_round = self._figure.x, self._figure.per_round
        points: list[tuple[Any, float, float, float]] = []
        for cell, final in group:
            if name not in final:
                continue
            if self.along:
                at = cell.params.get(x) if x == self.along else float(final[x].mean())
                points.append((at, *interval_of(final, name, cell.horizon if per_round else 1)))
            else:
                curves = self._results.read(cell, [x, name])
                xs = curves[x].mean(axis=0)
                if per_round:
                    xs, curves = _per_round(xs, curves, name, log="x" in (self._figure.log or ""))
                columns = (xs, *interval_of(curves, name))
                points += zip(*(column.tolist() for column in columns), strict=True)
        return [p for p in points if not any(isinstance(v, float) and math.isnan(v) for v in p[:2])]


def _per_round(rounds: Floats, totals: Finals, name: str, *, log: bool) -> tuple[Floats, Finals]:
    """Each seed's mean a round in windows of equal width on the axis, at the windows' ends."""
    horizon = rounds[-1]
    edges = (
        np.geomspace(1, horizon, _WINDOWS)
        if log
        else np.arange(1, _WINDOWS + 1) * horizon / _WINDOWS
    )
    ends = np.unique(np.searchsorted(rounds, edges).clip(max=len(rounds) - 1))
    widths = np.diff(rounds[ends], prepend=0)
    means = {name: np.diff(totals[name][:, ends], prepend=0) / widths}
    if RESIDUALS in totals:
        means[RESIDUALS] = np.diff(totals[RESIDUALS][:, ends], axis=1, prepend=0) / widths[:, None]
    return rounds[ends], means


def slopes(results: Frames) -> pd.DataFrame:
    figures = [figure for figure in results.manifest.figures if figure.slopes is not None]
    return pd.DataFrame(row for figure in figures for row in _slope_rows(results, figure))


def _slope_rows(results: Frames, figure: FigureSpec) -> Iterator[Options]:
    reference = ", ".join(figure.slopes or ())
    for panel in Layout(results, figure).panels:
        for line in panel.lines:
            if line.kind != "uniform" and (fit := line.fit(figure.fit_from)):
                names = {"figure": figure.name, "panel": panel.title, "line": line.label}
                yield names | {"slope": fit[0], "reference": reference}
