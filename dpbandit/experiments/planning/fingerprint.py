"""Digests of all that a result depends on: options, data files and code."""

import hashlib
import os
import sys
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from dpbandit import plugins
from dpbandit.checks import InputError
from dpbandit.experiments.planning import objects
from dpbandit.experiments.planning.build import LIBRARIES, package_digest, package_files
from dpbandit.numerics import sources

KNOWN = {"__main__", *LIBRARIES, *sys.stdlib_module_names}  # modules that count by name alone


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


class Fingerprints:
    """Describes values and code as they are in memory, and notes the files that they rest on.

    What cannot be described gets a digest that never recurs, so that its runs are not reused.

    Attributes:
        packages: Installed packages to describe as closely as the user's own modules.
        files: The digest of each of the user's files and folders.
        roots: The folders from which the user's modules are imported.
        unknown: What could not be described, in words.
    """

    def __init__(self, packages: Iterable[str] = ()) -> None:
        self.packages = set(packages)
        self.files: dict[Path, str] = {}
        self.roots: set[Path] = set()
        self.unknown: set[str] = set()
        self._token = uuid.uuid4().hex
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._modules: dict[ModuleType, _Walk] = {}
        self._installed: dict[str, tuple[str, bool]] = {}
        self._states: dict[ModuleType, _Walk] = {}
        self._digests: dict[int, tuple[Any, str]] = {}

    def of_package(self) -> str:
        if sources.edited(package_files()):
            self.unknown.add("dpbandit's source changed after it was imported")
            return self._token
        return package_digest()

    @property
    def modules(self) -> list[ModuleType]:
        """The user's modules that were met."""
        return list(self._states)

    def of_state(self, module: ModuleType) -> str:
        """A digest of what a module holds: its settings, and the code that was really imported."""
        return self._state(module).digest

    def of_file(self, path: Path) -> str:
        if path not in self.files and path.is_dir():
            inside = sorted(path.iterdir())
            self.files[path] = digest([(item.name, self.of_file(item)) for item in inside])
        elif path not in self.files:
            self._stamps[path] = _stamp(path)
            with path.open("rb") as file:
                self.files[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self.files[path]

    def require_unchanged(self) -> None:
        """Refuse to go on once a file differs from the one that the digests describe."""
        for path, stamp in self._stamps.items():
            if not path.exists() or _stamp(path) != stamp:
                raise InputError(f"{path} changed during the run; run again to use the new file")

    def of(self, value: Any) -> str:
        """A digest of a value, a class or a function that is the same in every process."""
        walks, visited = [self._walked(value)], set[ModuleType]()
        for walk in walks:  # it grows by the modules that each walk meets
            walks += map(self._state, walk.modules - visited)
            visited |= walk.modules
        unknown = {reason for walk in walks for reason in walk.unknown}
        self.unknown |= unknown
        return digest([sorted(walk.digest for walk in walks), self._token if unknown else ""])

    def _walked(self, value: Any) -> "_Walk":
        walk = _Walk()
        walk.digest = digest(self._walk(value, walk))
        walk.seen.clear()
        return walk

    def _state(self, module: ModuleType) -> "_Walk":
        if module not in self._states:
            held = vars(module)
            names = sorted(name for name in held if not name.startswith("__"))
            self._states[module] = self._walked([(name, held[name]) for name in names])
        return self._states[module]

    def _of_data(self, value: Any) -> str:
        import joblib

        if id(value) not in self._digests:
            self._digests[id(value)] = value, joblib.hash(value)
        return self._digests[id(value)][1]

    def _walk(self, value: Any, walk: "_Walk") -> Any:
        """A value as nested plain data."""
        if isinstance(value, str | Path) and os.path.isabs(value) and Path(value) in self.files:
            return Path(value).suffix, self.files[Path(value)]
        if value is None or isinstance(value, str | bytes | int | float | Path):
            return value
        if isinstance(value, ModuleType):
            source = self._source(value)
            walk.modules |= source.modules
            walk.unknown |= source.unknown
            return source.digest
        if isinstance(value, set | frozenset):
            return sorted(repr(self._walk(item, walk)) for item in value)
        if isinstance(value, tuple):
            return tuple(self._walk(item, walk) for item in value)
        if objects.is_data(value):
            return self._of_data(value)
        if id(value) in walk.seen:
            return "object", walk.seen[id(value)][0]
        walk.seen[id(value)] = len(walk.seen), value
        found = objects.parts(value, self.packages)
        if found is None:
            walk.unknown.add(f"a plug-in holds a {type(value).__name__}, whose state is hidden")
        return [self._walk(part, walk) for part in ([type(value)] if found is None else found)]

    def _source(self, module: ModuleType) -> "_Walk":
        """A digest of a module's files, with the modules whose state counts too."""
        if module not in self._modules:
            self._modules[module] = source = _Walk()
            source.digest = digest(self._read(module, source))
        return self._modules[module]

    def _read(self, module: ModuleType, source: "_Walk") -> Any:
        name, file = module.__name__, getattr(module, "__file__", None)
        top = name.partition(".")[0]
        if top in KNOWN:
            return name
        if top in self.packages or plugins.is_users(name, file or next(iter(_folders(module)), "")):
            source.modules.add(module)
        if file is None:
            return name
        path = Path(file).resolve()
        if not plugins.is_users(name, path):
            return self._of_installed(top, path, source)
        if path.suffix != ".py":
            if sources.edited([path]):
                source.unknown.add(f"{path.name} was built after dpbandit was imported")
            return self.of_file(path)
        root = path.parents[name.count(".") + (path.name == "__init__.py")]
        found = plugins.imported_files(path, root, name)
        source.modules |= {sys.modules[other] for other in found if other in sys.modules}
        for imported, other in found.items():
            self.roots.add(other.parents[imported.count(".") + (other.name == "__init__.py")])
        return sorted(map(self.of_file, found.values()))

    def _of_installed(self, package: str, path: Path, source: "_Walk") -> str:
        if package not in self._installed:
            folders = _folders(sys.modules.get(package))
            paths = [item for folder in folders for item in sorted(Path(folder).rglob("*.py"))]
            paths = paths or [path]
            self._installed[package] = sources.source_digest(paths), sources.edited(paths)
        found, edited = self._installed[package]
        if edited:
            source.unknown.add(f"the package {package} changed after dpbandit was imported")
        return found


@dataclass
class _Walk:
    """A description, and what was met on the way to it.

    Attributes:
        modules: The user's modules, whose state is described apart.
        seen: The objects, to stop at cycles.
    """

    digest: str = ""
    modules: set[ModuleType] = field(default_factory=set)
    unknown: set[str] = field(default_factory=set)
    seen: dict[int, Any] = field(default_factory=dict)


def _folders(module: ModuleType | None) -> list[str]:
    return list(getattr(module, "__path__", ()))


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
