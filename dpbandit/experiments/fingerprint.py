"""Digests of all that a result depends on: options, data files and code."""

import functools
import hashlib
import importlib.metadata
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from dpbandit import plugins
from dpbandit.checks import InputError
from dpbandit.jit import source_digest

_LIBRARIES = ("dpbandit", "gymnasium", "numba", "numpy", "pandas", "scikit-learn", "scipy")
_BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


@functools.cache
def versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


@functools.cache
def package_digest() -> str:
    """A digest of our own sources."""
    harness = sorted(Path(__file__).parent.rglob("*.py"))
    return digest([source_digest(), *(path.read_bytes() for path in harness)])


class Fingerprints:
    """Describes values and code, and notes the user's files that they rest on.

    Attributes:
        files: The digest of each such file or folder.
        roots: The folders from which the user's modules are imported.
    """

    def __init__(self) -> None:
        self.files: dict[Path, str] = {}
        self.roots: set[Path] = set()
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._modules: dict[str, str] = {}
        self._objects: dict[int, tuple[Any, str]] = {}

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
            if _stamp(path) != stamp:
                raise InputError(f"{path} changed during the run; run again to use the new file")

    def of(self, value: Any) -> str:
        """A digest of a value, a class or a function that is the same in every process."""
        if isinstance(value, str | Path) and os.path.isabs(value) and Path(value) in self.files:
            return Path(value).suffix + self.files[Path(value)]
        if value is None or isinstance(value, str | bytes | int | float | Path):
            return repr(value)
        if id(value) not in self._objects:
            self._objects[id(value)] = value, "itself"  # what a cycle back to it reads
            self._objects[id(value)] = value, digest(self._parts(value))
        return self._objects[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return sorted((self.of(key), self.of(item)) for key, item in value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self.of, value))
        if isinstance(value, list | tuple):
            return [self.of(item) for item in value]
        if isinstance(value, ModuleType):
            return self.of_module(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self.of(value.co_consts)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, property):
            return self.of([value.fget, value.fset])
        if isinstance(value, functools.cached_property):
            return self.of(value.func)
        if hasattr(value, "__wrapped__"):  # static methods, caches, Numba's functions
            return self.of(value.__wrapped__)
        return self._state(value)

    def _definition(self, value: type | FunctionType) -> Any:
        """Code as it is in memory, which in a notebook is in no file, and its module's files."""
        module = sys.modules.get(value.__module__)
        file = getattr(module, "__file__", None)
        parts = [value.__qualname__, self.of_module(module) if module else ""]
        if not plugins.is_users(value.__module__ or "", file or ""):
            if isinstance(value, FunctionType):  # a library's decorator or closure
                parts.append(self.of(_enclosed(value)))
            return parts
        if isinstance(value, type):
            members = {key: item for key, item in vars(value).items() if key not in _BOOKKEEPING}
            members.pop("__module__", None)
            return *parts, self.of(value.__bases__), self.of(members)
        names = sorted(set(_names(value.__code__)))
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        used.pop("__file__", None)
        used.pop("__name__", None)
        defaults = value.__defaults__, value.__kwdefaults__
        return *parts, self.of([value.__code__, defaults, used, _enclosed(value)])

    def _state(self, value: Any) -> Any:
        """An object by what pickling would keep of it."""
        import joblib

        if type(value).__module__.partition(".")[0] in ("numpy", "pandas"):
            return joblib.hash(value)
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # locks and open files hold nothing that a result depends on
            return self.of(type(value))
        return self.of([list(part) if isinstance(part, Iterator) else part for part in recipe])

    def of_module(self, module: ModuleType) -> str:
        if module.__name__ not in self._modules:
            self._modules[module.__name__] = digest(self._sources(module))
        return self._modules[module.__name__]

    def _sources(self, module: ModuleType) -> Any:
        name, file = module.__name__, getattr(module, "__file__", None)
        top = name.partition(".")[0]
        if file is None or top in ("__main__", *_LIBRARIES) or top in sys.stdlib_module_names:
            return name
        path = Path(file).resolve()
        if not plugins.is_users(name, path):
            package = getattr(sys.modules[top], "__path__", [])
            paths = [item for folder in package for item in sorted(Path(folder).rglob("*.py"))]
            return [item.read_bytes() for item in paths or [path]]
        if path.suffix != ".py":
            return self.of_file(path)
        root = path.parents[name.count(".") + (path.name == "__init__.py")]
        found = plugins.imported_files(path, root, name)
        for imported, source in found.items():
            self.roots.add(source.parents[imported.count(".") + (source.name == "__init__.py")])
        return sorted(self.of_file(source) for source in found.values())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _names(constant)


def _enclosed(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
