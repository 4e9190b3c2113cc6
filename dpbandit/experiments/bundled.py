"""The bundled studies: a folder each under `studies/`, holding a spec for each part."""

import tomllib
from pathlib import Path

from dpbandit import checks

STUDIES = Path(__file__).with_name("studies")


def names() -> list[str]:
    return sorted({path.parent.name for path in STUDIES.glob("*/*.toml")})


def parts(name: str) -> dict[str, Path]:
    """The specs of "study", main part first, or the one spec of "study/part"."""
    study, _, part = name.partition("/")
    paths = sorted((STUDIES / checks.choice("study", study, names())).glob("*.toml"))
    found = {path.stem: path for path in sorted(paths, key=lambda path: not head(path).get("main"))}
    return {part: found[checks.choice("part", part, found)]} if part else found


def head(path: Path) -> dict[str, object]:
    """A spec as written, for its `title`, `description` and `main`."""
    return tomllib.loads(path.read_text(encoding="utf-8"))
