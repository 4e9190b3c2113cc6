"""Loading a results folder, which may hold a study of several parts."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dpbandit import checks
from dpbandit.experiments.results.results import Results
from dpbandit.experiments.storage.folder import read_index
from dpbandit.experiments.storage.manifest import Manifest
from dpbandit.experiments.storage.runs import Runs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study:
    """The results of a study's parts. Each frame of `Results` is here, with a `part` column.

    Attributes:
        parts: Each part's results by name, the main part first.
    """

    _FRAMES = (
        *("summary", "differences", "runs", "curves", "estimates"),
        *("tuning", "published", "slopes", "failures"),
    )

    def __init__(self, parts: dict[str, Results]) -> None:
        self.parts = parts

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in self._FRAMES:
            raise AttributeError(f"a study has no {name!r}; {checks.nearest(name, self._FRAMES)}")
        frames = [getattr(results, name).assign(part=part) for part, results in self.parts.items()]
        joined: pd.DataFrame = pd.concat([f for f in frames if len(f)] or frames, ignore_index=True)
        swept = [key for results in self.parts.values() for key in results.manifest.swept]
        leading = [key for key in dict.fromkeys(["agent", "part", *swept]) if key in joined]
        return joined[[*leading, *joined.columns.drop(leading)]]

    def plot(self, name: str | None = None, **options: Any) -> "Figure":
        """A figure of the main part."""
        return next(iter(self.parts.values())).plot(name, **options)

    def to_markdown(self, **keys: Any) -> str:
        return "\n".join(results.to_markdown(**keys) for results in self.parts.values())

    def to_latex(self, **keys: Any) -> str:
        return "\n".join(results.to_latex(**keys) for results in self.parts.values())

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.parts.values()))

    def _repr_html_(self) -> str:
        return "\n".join(results._repr_html_() for results in self.parts.values())


def load(folder: str | os.PathLike[str]) -> Results | Study:
    """Read a results folder, finished or not."""
    path = Path(folder).expanduser().absolute()
    index = read_index(path)
    if "parts" not in index:
        return _load_part(path)
    return Study({name: _load_part(path / Path(name).name) for name in index["parts"]})


def _load_part(path: Path) -> Results:
    return Results(Manifest.from_json(read_index(path)), Runs(path))
