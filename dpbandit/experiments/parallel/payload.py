"""Sending jobs to other processes, with the user's files where no disk is shared."""

import contextlib
import importlib
import io
import pickle
import sys
import tempfile
import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from dpbandit import plugins
from dpbandit.checks import InputError
from dpbandit.experiments.planning.fingerprint import Fingerprints, package_digest, versions
from dpbandit.experiments.simulate.episode import Environments, Outcome, play_seeds
from dpbandit.experiments.simulate.job import Job


@dataclass(frozen=True)
class Payload:
    """All that a worker needs.

    Attributes:
        jobs: The pickled jobs, by key.
        files: The user's files by absolute path, or None if the worker shares the disk.
        roots: The folders to import from.
    """

    token: str
    build: tuple[str, str]
    jobs: bytes
    files: dict[str, bytes] | None
    roots: list[str]
    working_folder: str


def pack(jobs: dict[str, Job], fingerprints: Fingerprints, *, with_files: bool) -> Payload:
    paths = {str(path) for path in (*fingerprints.files, *fingerprints.roots)}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> list[bytes | bool] | None:
            """Mark each path that must be looked for in the worker's copy of the files."""
            if isinstance(value, str | Path) and str(value) in paths:
                return [str(value).encode(errors="surrogateescape"), isinstance(value, Path)]
            return None

    pickled = io.BytesIO()
    try:
        Packer(pickled).dump(jobs)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the spec cannot be sent to workers ({error}); use one job") from error
    files = None
    if with_files:
        files = {str(path): path.read_bytes() for path in fingerprints.files if path.is_file()}
    roots = sorted(map(str, fingerprints.roots))
    return Payload(uuid.uuid4().hex, _build(), pickled.getvalue(), files, roots, str(Path.cwd()))


def _build() -> tuple[str, str]:
    """What must agree between processes for their numbers to agree."""
    return package_digest(), versions()["numpy"]


class _Unpacked:
    """A payload on a worker. Its files lie in a temporary folder, laid out as on the sender."""

    def __init__(self, payload: Payload) -> None:
        if payload.build != _build():
            raise InputError("a worker has another version of dpbandit or NumPy; install the same")
        self.token = payload.token
        self._copy = None if payload.files is None else tempfile.TemporaryDirectory(".dpbandit")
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
                path = here(mark[0].decode(errors="surrogateescape"))
                return path if mark[1] else str(path)

        try:
            return dict(Unpacker(io.BytesIO(self._pickled)).load())
        except Exception as error:
            raise InputError(f"a worker cannot load the spec: {plugins.explained(error)}") from None

    def _here(self, name: str) -> Path:
        return Path(name) if self._copy is None else Path(self._copy.name, *Path(name).parts[1:])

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


def work(payload: Payload, keys: list[str], seeds: Sequence[int]) -> Outcome:
    """A worker's task. A payload is unpacked once."""
    with _turn:
        if not _held or _held[0].token != payload.token:
            release()
            _held.append(_Unpacked(payload))
        return _held[0].play(keys, seeds)


def release() -> None:
    with _turn:
        while _held:
            _held.pop().close()
