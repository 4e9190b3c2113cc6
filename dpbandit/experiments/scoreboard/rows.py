"""The scoreboard's problems, as `rows.toml` lists them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EPSILON = 1.0


@dataclass(frozen=True)
class Row:
    """A problem, with uniform play's regret on it and the best known of a private agent."""

    name: str
    best_known: float
    uniform: float
    environment: dict[str, Any]
    delta: float = 1e-5

    def options(self, folders: Sequence[str | Path] = ()) -> dict[str, Any] | None:
        """The keywords for `gymnasium.make`, or None if no folder holds the row's table."""
        if "path" not in self.environment:
            return {"id": "dpbandit/Linear-v0"} | self.environment
        name = self.environment["path"]
        paths = (Path(folder, name + ending) for folder in folders for ending in ("", ".gz"))
        path = next(filter(Path.is_file, paths), None)
        if path is None:
            return None
        return {"id": "dpbandit/Table-v0"} | self.environment | {"path": str(path.absolute())}


def rows() -> dict[str, Row]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: Row(name, **values) for name, values in listed.items()}
