"""Checking what figures, tables and `record` ask for against what a sweep has."""

from collections.abc import Iterable

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.experiments.spec.schema import Spec
from dpbandit.experiments.spec.views import FigureSpec, Selection, TableSpec
from dpbandit.experiments.storage.manifest import Manifest

_ALWAYS = ("", "round", "regret", "uniform_regret", "reward", "seconds")
_MOST_DEFAULT_SWEEPS = 3


def mentioned(spec: Spec) -> set[str]:
    """Names that get a column if they are options: lists of one, and those that views use."""
    views: list[FigureSpec | TableSpec] = [*spec.figures, *spec.tables]
    names = {name for view in views for name in view.mentioned}
    names |= {key for published in spec.published for row in published.rows for key in row}
    tables = spec.environment, spec.feedback, spec.every_agent
    for options in (*tables, *(agent.options for agent in spec.agents)):
        lists = {key: value for key, value in options.items() if isinstance(value, list)}
        names |= {k for k, v in lists.items() if len(v) == 1 and isinstance(v[0], int | float)}
    return names


def wanted(spec: Spec, swept: list[str]) -> list[str]:
    """The names to record: those in `record`, and any that a figure, table or tuning uses."""
    used = [name for figure in spec.figures for name in (figure.x, figure.y)]
    used += [name for table in spec.tables for name in table.values] + [spec.tune_on]
    recorded = {name.removeprefix("info.") for name in spec.record}
    known = {*swept, *recorded, *(f"{name}_total" for name in recorded)}
    names = spec.record + [name for name in used if name not in known]
    return [name for name in dict.fromkeys(names) if name not in _ALWAYS]


def complete(manifest: Manifest, wanted: list[str], offered: set[str]) -> None:
    """Refuse names that nothing offers, and add the default figures."""
    for name in wanted:
        if name not in offered and not name.startswith("info."):
            nearest = checks.nearest(name, {*offered, *_ALWAYS[2:], *manifest.swept})
            raise InputError(f"no environment or agent here offers {name!r} to record; {nearest}")
        if name.removeprefix("info.") in (*manifest.swept, "agent", "seed"):
            raise InputError(f"record = {name!r} is also the name of another column")
    checks.choice("tune_on", manifest.tune_on, manifest.quantities)
    figures = manifest.figures or _default_figures(manifest)
    if all(figure.name != "regret" for figure in figures):
        figures = [FigureSpec(name="regret"), *figures]
    manifest.figures = figures
    names = [figure.name.casefold() for figure in figures]
    for figure in figures:
        check_figure(manifest, figure)
        if names.count(figure.name.casefold()) > 1:
            raise InputError(f"two figures are called {figure.name!r}; give each a name")
    for table in manifest.tables:
        check_table(manifest, table)
    for published in manifest.published:
        for row in published.rows:
            known = [*manifest.swept, *manifest.quantities, "epsilon", "delta", "round"]
            checks.known_options(f"published {published.label!r}", row, known)
            for key in row.keys() & manifest.quantities:
                checks.number(key, row[key])
    _check_colors(cell.color for cell in manifest.cells)


def check_figure(manifest: Manifest, figure: FigureSpec) -> None:
    checks.choice("y", figure.y or manifest.score, manifest.quantities)
    checks.choice("x", figure.x, ["round", *manifest.quantities, *manifest.swept])
    _check_swept(manifest, "along", [figure.along] if figure.along else [])
    _check_swept(manifest, "facet", figure.facet or [])
    _check_selection(manifest, figure)
    for label in figure.highlight:
        checks.choice("highlight", label, {cell.agent for cell in manifest.cells})
    summed = figure.y in ("", "regret", "reward") or figure.y.endswith("_total")
    if figure.per_round and not (
        summed and (figure.along or figure.x in ("round", *manifest.swept))
    ):
        raise InputError("per_round needs a sum over rounds as y, and rounds or an option as x")
    _check_math(manifest.markup(figure))


def check_table(manifest: Manifest, table: TableSpec) -> None:
    for name in table.values:
        checks.choice("values", name, manifest.quantities)
    _check_swept(manifest, "columns", [table.across] if table.across else [])
    for name in table.columns:
        checks.choice("columns", name, manifest.columns)
    _check_swept(manifest, "rows", table.rows or [])
    _check_selection(manifest, table)


def _check_selection(manifest: Manifest, view: Selection) -> None:
    _check_swept(manifest, "where", view.where)
    labels = {cell.agent for cell in manifest.cells} | {item.label for item in manifest.published}
    for agent in view.agents:
        checks.choice("agents", agent, labels)
    if not any(view.keeps(cell.agent, cell.params) for cell in manifest.cells):
        raise InputError(f"where = {view.where} matches no setting")


def _check_swept(manifest: Manifest, key: str, names: Iterable[str]) -> None:
    for name in names:
        if name not in manifest.swept:
            nearest = checks.nearest(name, manifest.swept)
            raise InputError(f"{key} = {name!r} is not a swept option; {nearest}")


def _check_colors(colors: Iterable[str]) -> None:
    for color in set(colors) - {""}:
        from matplotlib.colors import is_color_like

        if not is_color_like(color):
            raise InputError(f"color = {color!r} is no colour; write one such as '#1f77b4'")


def _check_math(texts: Iterable[str]) -> None:
    for text in texts:
        import matplotlib as mpl
        from matplotlib.cbook import is_math_text
        from matplotlib.mathtext import MathTextParser

        try:
            if is_math_text(text) and not mpl.rcParams["text.usetex"]:
                MathTextParser("path").parse(text)
        except ValueError as error:
            reason = str(error).splitlines()[-1]
            raise InputError(f"Matplotlib cannot read the TeX in {text!r}: {reason}") from None


def _default_figures(manifest: Manifest) -> list[FigureSpec]:
    """Each measure against rounds, and the final score against the first few swept numbers."""

    def is_numeric(key: str) -> bool:
        values = {cell.params[key] for cell in manifest.cells if key in cell.params}
        return len(values) > 1 and all(type(value) in (int, float) for value in values)

    numeric = list(filter(is_numeric, manifest.swept))[:_MOST_DEFAULT_SWEEPS]
    return [
        *(FigureSpec(y=name) for name in manifest.measures),
        *(FigureSpec(x=k) for k in numeric),
    ]
