"""Sending jobs to other processes, with the user's files where no disk is shared."""

import contextlib
import importlib
import io
import pickle
import re
import sys
import tempfile
import threading
import uuid
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import cloudpickle

from dpbandit import plugins
from dpbandit.checks import InputError
from dpbandit.experiments.planning.build import package_digest, versions
from dpbandit.experiments.planning.fingerprint import Fingerprints
from dpbandit.experiments.simulate.episode import Environments, Outcome, play_seeds
from dpbandit.experiments.simulate.job import Job


@dataclass(frozen=True)
class Payload:
    """All that a worker needs. Its paths have forward slashes, whatever the sender's system.

    Attributes:
        jobs: The pickled jobs, by key.
        files: The user's files by absolute path, or None if the worker shares the disk.
        roots: The folders to import from.
    """

    token: str
    build: dict[str, str]
    jobs: bytes
    files: dict[str, bytes] | None
    roots: list[str]
    working_folder: str


def pack(jobs: dict[str, Job], fingerprints: Fingerprints, *, with_files: bool) -> Payload:
    paths = {str(path): path for path in (*fingerprints.files, *fingerprints.roots)}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> list[bytes | bool] | None:
            """Mark every path object, and say which paths lie in the worker's copy."""
            if not isinstance(value, str | PurePath):
                return None
            path, is_text = paths.get(str(value), value), isinstance(value, str)
            if isinstance(path, str):
                return None
            return [path.as_posix().encode(errors="surrogateescape"), is_text, str(value) in paths]

    pickled = io.BytesIO()
    try:
        Packer(pickled).dump(jobs)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the spec cannot be sent to workers ({error}); use one job") from error
    files = None
    if with_files:
        files = {
            path.as_posix(): path.read_bytes() for path in fingerprints.files if path.is_file()
        }
    roots = sorted(root.as_posix() for root in fingerprints.roots)
    return Payload(
        uuid.uuid4().hex, _build(), pickled.getvalue(), files, roots, Path.cwd().as_posix()
    )


def _build() -> dict[str, str]:
    """What must agree between processes for their numbers to agree."""
    return versions() | {"dpbandit's source": package_digest()}


class _Unpacked:
    """A payload on a worker. Its files lie in a temporary folder, laid out as on the sender."""

    def __init__(self, payload: Payload, scratch: str | None) -> None:
        differences = [
            f"{name} is {version} there and {payload.build.get(name)} here"
            for name, version in _build().items()
            if version != payload.build.get(name)
        ]
        if differences:
            raise InputError(f"a worker would give other numbers: {', '.join(differences)}")
        self.token = payload.token
        self._copy = None
        if payload.files is not None:
            self._copy = tempfile.TemporaryDirectory(".dpbandit", dir=scratch)
        for name, content in (payload.files or {}).items():
            self._here(name).parent.mkdir(parents=True, exist_ok=True)
            self._here(name).write_bytes(content)
        self.working_folder = self._here(payload.working_folder)
        self.working_folder.mkdir(parents=True, exist_ok=True)
        sys.path[:0] = [str(self._here(root)) for root in payload.roots]
        importlib.invalidate_caches()
        self._pickled = payload.jobs
        self._jobs: dict[str, Job] = {}
        self._environments = Environments()

    def play(self, keys: list[str], seeds: Sequence[int]) -> Outcome:
        with contextlib.chdir(self.working_folder):
            self._jobs = self._jobs or self._unpickled()
            return play_seeds([self._jobs[key] for key in keys], seeds, self._environments)

    def _unpickled(self) -> dict[str, Job]:
        here = self._here

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, mark: Any) -> str | Path:
                name, is_text, is_sent = mark
                path = (here if is_sent else Path)(name.decode(errors="surrogateescape"))
                return str(path) if is_text else path

        try:
            return dict(Unpacker(io.BytesIO(self._pickled)).load())
        except Exception as error:
            raise InputError(f"a worker cannot load the spec: {plugins.explained(error)}") from None

    def _here(self, name: str) -> Path:
        if self._copy is None:
            return Path(name)
        return Path(self._copy.name, re.sub(r"^(\w):|^/+", r"\1", name))  # a drive becomes a folder

    def close(self) -> None:
        """Forget the user's modules and delete their files: a cluster's workers live on."""
        if self._copy is not None:
            top = str(Path(self._copy.name).resolve()), self._copy.name
            sys.path[:] = [entry for entry in sys.path if not entry.startswith(top)]
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(top):
                    del sys.modules[name]
            plugins.forget_files()
            self._copy.cleanup()


_turn = threading.RLock()  # runs change the working folder and the global generators
_held: list[_Unpacked] = []


def work(
    payload: Payload, keys: list[str], seeds: Sequence[int], scratch: str | None = None
) -> Outcome:
    """A worker's task. A payload is unpacked once, in `scratch`, and deleted with the payload."""
    with _turn:
        if not _held or _held[0].token != payload.token:
            while _held:
                _held.pop().close()
            _held.append(_Unpacked(payload, scratch))
            # On a thread, since a run may have the turn, and the worker's heartbeat must not wait.
            release = threading.Thread(target=_release, args=(payload.token,), daemon=True)
            weakref.finalize(payload, release.start).atexit = False
        return _held[0].play(keys, seeds)


def _release(token: str) -> None:
    with _turn:
        if _held and _held[0].token == token:
            _held.pop().close()
