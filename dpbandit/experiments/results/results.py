"""The results of one spec, as frames, figures and tables."""

import functools
from typing import TYPE_CHECKING, Any

import pandas as pd

from dpbandit import checks
from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.planning import validate
from dpbandit.experiments.report import formats, series, tables
from dpbandit.experiments.spec.views import FigureSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(Frames):
    """The results of one spec. Frames are read from the folder on first use."""

    @functools.cached_property
    def slopes(self) -> pd.DataFrame:
        """The log-log slopes of the lines in figures that ask for them."""
        return series.slopes(self)

    def plot(self, name: str | None = None, **options: Any) -> "Figure":
        """A Matplotlib figure: one of the spec's by `name`, or one given by `[[figure]]` keys."""
        from dpbandit.experiments.report.plots import draw

        checks.known_options("plot", options, FigureSpec.model_fields)
        declared = {figure.name: vars(figure) for figure in self.manifest.figures}
        if name is not None or not options:
            options = declared[checks.choice("name", name or "regret", declared)] | options
        figure = FigureSpec(**options)
        validate.check_figure(self.manifest, figure)
        return draw(self, figure)

    def to_markdown(self) -> str:
        return formats.markdown(tables.everything(self))

    def to_latex(self) -> str:
        """Tables for LaTeX's `booktabs` package."""
        return formats.latex(tables.everything(self))

    def __repr__(self) -> str:
        return formats.text(tables.main(self))
