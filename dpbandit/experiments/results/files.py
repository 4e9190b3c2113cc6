"""The tables and figures that a results folder holds beside its runs."""

from pathlib import Path

from dpbandit.experiments.report import formats
from dpbandit.experiments.results.loading import Study, load
from dpbandit.experiments.results.results import Results
from dpbandit.experiments.storage.folder import Folder, locked, read_index
from dpbandit.experiments.storage.manifest import Manifest

_KINDS = ("png", "pdf")
_SUMMARIES = ["summary.csv", "summary.md", "summary.tex"]
_MAIN_FIGURE = [f"regret.{kind}" for kind in _KINDS]
STUDY_FILES = _SUMMARIES + _MAIN_FIGURE


def file_names(manifest: Manifest) -> list[str]:
    figures = [f"{figure.name}.{kind}" for figure in manifest.figures for kind in _KINDS]
    return [*_SUMMARIES, *(f"{name}.csv" for name in _frames(manifest)), *figures]


def _frames(manifest: Manifest) -> list[str]:
    """The further frames of `Results` that have something to say."""
    present = {
        "differences": len({cell.agent for cell in manifest.cells}) > 1,
        "tuning": any(cell.candidates for cell in manifest.cells),
        "published": bool(manifest.published),
        "slopes": any(figure.slopes is not None for figure in manifest.figures),
    }
    return [name for name, has_rows in present.items() if has_rows]


def write(results: Results, folder: Folder) -> None:
    from dpbandit.experiments.report.figures import plots

    _write_summaries(results, folder)
    for name in _frames(results.manifest):
        folder.write(f"{name}.csv", formats.comma_separated(getattr(results, name)).encode())
    for spec in results.manifest.figures:
        figure = plots.draw(results, spec)
        for kind in _KINDS:
            folder.write(f"{spec.name}.{kind}", plots.rendered(figure, kind))
            figure.set_layout_engine("none")  # the first file's layout serves the second


def write_study(study: Study, folder: Folder) -> None:
    """The parts' summaries joined, and a copy of the main part's first figure."""
    _write_summaries(study, folder)
    for name in _MAIN_FIGURE:
        folder.write(name, (folder.path / next(iter(study.parts)) / name).read_bytes())


def _write_summaries(results: Results | Study, folder: Folder) -> None:
    contents = formats.comma_separated(results.summary), results.to_markdown(), results.to_latex()
    for name, content in zip(_SUMMARIES, contents, strict=True):
        folder.write(name, content.encode())


def rewrite(path: Path) -> Results | Study:
    """Make a folder's tables and figures anew from its stored runs."""
    read_index(path)  # before the lock leaves a file in a folder that is not ours
    with locked(path) as folder:
        results = load(path)
        if isinstance(results, Results):
            write(results, folder)
            return results
        for name in results.parts:
            rewrite(path / name)
        write_study(results, folder)
        return results
