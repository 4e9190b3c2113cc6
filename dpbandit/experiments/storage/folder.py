"""A results folder: its lock, its `spec.json`, and which of its files are ours to replace."""

import contextlib
import hashlib
import itertools
import json
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock

from dpbandit.checks import InputError

FORMAT = 1
INDEX = "spec.json"
_MARK = "dpbandit_format"
_WRITTEN = ".dpbandit.written"  # a line for each report's checksum
_UNFINISHED = ".dpbandit-{}.tmp"


def write_whole(path: Path, content: Any) -> None:
    """Write bytes so that a reader finds the old file or the new one, never a part."""
    draft = path.with_name(_UNFINISHED.format(uuid.uuid4().hex))
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_index(folder: Path) -> dict[str, Any]:
    path = folder / INDEX
    try:
        content = json.loads(path.read_bytes())
        version = content[_MARK]
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} holds no results: it has no {INDEX}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or not ours; move it or use another folder") from None
    if version != FORMAT:
        raise InputError(
            f"{folder} is in results format {version}; this version of dpbandit reads {FORMAT}"
        )
    return dict(content)


class Folder:
    """A folder that this process alone may write. `spec.json` lists the files that are ours."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = read_index(path) if os.path.lexists(path / INDEX) else {}
        self._ours = {Path(name).name for name in self.index.get("files", ())}

    def require_free(self, names: Iterable[str]) -> None:
        for name in set(names) - self._ours:
            if os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by dpbandit and would be overwritten; "
                    "move it or use another folder"
                )

    def describe(self, content: dict[str, Any], files: list[str]) -> None:
        """Store what the folder holds. If that has changed, the old reports go first."""
        self.require_free(files)
        index = {_MARK: FORMAT, "files": files, **content}
        if json.dumps(index) != json.dumps(self.index):
            self.discard_reports()
            text = json.dumps(index, indent=1)
            write_whole(self.path / INDEX, text.encode())
            self.index, self._ours = json.loads(text), set(files)

    def write(self, name: str, content: bytes) -> None:
        """Write a report. Its checksum goes first, so that a crash leaves none unknown."""
        self._discard(name)
        with (self.path / _WRITTEN).open("a") as written:
            print(hashlib.sha256(content).hexdigest(), file=written)
        write_whole(self.path / name, content)

    def discard_reports(self) -> None:
        for name in sorted(self._ours):
            self._discard(name)
        (self.path / _WRITTEN).unlink(missing_ok=True)

    def _discard(self, name: str) -> None:
        """Delete a report, or move it aside unless it is known to be as we wrote it."""
        path, written = self.path / name, self.path / _WRITTEN
        if not path.exists():
            return
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        if written.exists() and checksum in written.read_text():
            path.unlink()
            return
        spare = (path.with_suffix(f".kept-{n}{path.suffix}") for n in itertools.count(1))
        kept = path.rename(next(other for other in spare if not os.path.lexists(other)))
        print(f"{name} may hold edits, so it is kept as {kept}", file=sys.stderr)

    @property
    def has_reports(self) -> bool:
        return all((self.path / name).exists() for name in self._ours)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[Folder]:
    """Hold a folder. The system frees the lock if this process dies."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; results need a folder")
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / ".dpbandit.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another run is using {path}; wait, or use another folder") from None
    try:
        for folder in (path, path / "runs"):
            for draft in folder.glob(_UNFINISHED.format("*")):
                draft.unlink()
        yield Folder(path)
    finally:
        lock.release()
