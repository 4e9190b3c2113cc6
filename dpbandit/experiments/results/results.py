"""The results of one spec, as frames, figures and tables."""

import functools
from typing import TYPE_CHECKING, Any

import pandas as pd

from dpbandit import checks
from dpbandit.experiments.analysis.frames import Frames
from dpbandit.experiments.planning import validate
from dpbandit.experiments.report import formats, series, tables
from dpbandit.experiments.spec.views import FigureSpec, TableSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# With only these keys, the spec's own figure or tables are shown.
_APPEARANCE = {"size", "legend", "math", "privacy", "highlight", "digits", "best"}


class Results(Frames):
    """The results of one spec. Frames are read from the folder on first use."""

    @functools.cached_property
    def slopes(self) -> pd.DataFrame:
        """The log-log slopes of the lines in figures that ask for them."""
        return series.slopes(self)

    def plot(self, name: str | None = None, *, ax: Any = None, **keys: Any) -> "Figure":
        """A Matplotlib figure. By default it shows regret against rounds.

        Args:
            name: One of the spec's figures.
            ax: Your own axes to draw on: one for all lines, or one for each panel.
            **keys: The keys of `[[figure]]`, such as `x`, `y`, `size`, `legend` and `math`.
        """
        from dpbandit.experiments.report.figures import plots

        checks.known_options("plot", keys, [*FigureSpec.model_fields, "ax"])
        if ax is not None and keys.get("size") is not None:
            raise checks.InputError("size and ax exclude each other: ax already has a size")
        declared = {figure.name: vars(figure) for figure in self.manifest.figures}
        if name is not None or keys.keys() <= _APPEARANCE:
            keys = declared[checks.choice("name", name or "regret", declared)] | keys
        figure = FigureSpec(**keys)
        validate.check_figure(self.manifest, figure)
        return plots.draw(self, figure) if ax is None else plots.draw_on(ax, self, figure)

    def to_markdown(self, **keys: Any) -> str:
        """The tables as Markdown. It takes the keys that `to_latex` does."""
        return formats.markdown(self._tables(keys))

    def to_latex(self, **keys: Any) -> str:
        """The tables for LaTeX's `booktabs` package.

        Args:
            **keys: The keys of `[[table]]`, such as `columns`, `digits` and `best`. With any,
                the slopes and the paired differences are left out.
        """
        return formats.latex(self._tables(keys))

    def _tables(self, keys: dict[str, Any]) -> list[tables.Table]:
        if not keys:
            return tables.everything(self)
        restyled = keys.keys() <= _APPEARANCE and self.manifest.tables
        specs = [TableSpec(**vars(spec) | keys) for spec in restyled or [TableSpec()]]
        for spec in specs:
            validate.check_table(self.manifest, spec)
        return tables.of(self, specs)

    def __repr__(self) -> str:
        return formats.text(tables.main(self))

    def _repr_html_(self) -> str:
        return formats.html(tables.main(self))
