"""Which source files are on disk, and whether they are still those that Python imported."""

import hashlib
import importlib.util
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

_IMPORTED = time.time_ns()  # `import dpbandit` imports this module first


def source_files(packages: Iterable[str]) -> list[Path]:
    return [path for package in packages for path in sorted(_folder(package).rglob("*.py"))]


def _folder(package: str) -> Path:
    """Found without importing any package below `dpbandit`."""
    parts = package.split(".")
    spec = cast(Any, importlib.util.find_spec(".".join(parts[:2])))
    return Path(spec.origin).parent.joinpath(*parts[2:])


def source_digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def edited(files: Iterable[Path]) -> bool:
    """Whether any changed after dpbandit was imported, so that the code in memory may differ."""
    now = time.time_ns()
    try:
        times = [(status.st_mtime_ns, status.st_ctime_ns) for status in map(Path.stat, files)]
    except FileNotFoundError:
        return True
    return any(_IMPORTED < moment <= now for pair in times for moment in pair)
