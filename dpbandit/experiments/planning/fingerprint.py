"""Digests of all that a result depends on: options, data files and code."""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import os
import random
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from dpbandit import plugins
from dpbandit.checks import InputError
from dpbandit.numerics.jit import source_digest

_LIBRARIES = ("dpbandit", "gymnasium", "numba", "numpy", "pandas", "scikit-learn", "scipy")
_BOOKKEEPING = {  # names whose values tell where code stands, not what it does
    *("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__module__", "__name__", "__file__", "__doc__", "__annotations__"),
}
_GLOBAL_GENERATORS = [getattr(module.shuffle, "__self__", ...) for module in (random, np.random)]


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


@functools.cache
def versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


@functools.cache
def package_digest() -> str:
    """A digest of our own sources."""
    return source_digest(("dpbandit", "dpbandit.agents", "dpbandit.environments"))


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
        self._digests: dict[int, tuple[Any, str]] = {}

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
        return digest(self._walk(value, {}))

    def _of_data(self, value: Any) -> str:
        import joblib

        if id(value) not in self._digests:
            self._digests[id(value)] = value, joblib.hash(value)
        return self._digests[id(value)][1]

    def _walk(self, value: Any, seen: dict[int, Any]) -> Any:
        """A value as nested plain data. `seen` holds the objects met, to stop at cycles."""
        if isinstance(value, str | Path) and os.path.isabs(value) and Path(value) in self.files:
            return Path(value).suffix, self.files[Path(value)]
        if value is None or isinstance(value, str | bytes | int | float | Path):
            return value
        if isinstance(value, ModuleType):
            return self._of_module(value)
        if isinstance(value, set | frozenset):
            return sorted(repr(self._walk(item, seen)) for item in value)
        if isinstance(value, tuple):
            return tuple(self._walk(item, seen) for item in value)
        if type(value).__module__.partition(".")[0] in ("numpy", "pandas"):
            return self._of_data(value)
        if id(value) in seen:
            return "object", seen[id(value)][0]
        seen[id(value)] = len(seen), value
        return [self._walk(part, seen) for part in self._parts(value)]

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, list):
            return value
        if isinstance(value, Mapping):
            return value.items()
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_consts
        if isinstance(value, type | FunctionType):
            return _definition(value)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return [value.func]
        if hasattr(value, "__wrapped__"):  # static methods, caches, Numba's functions
            return [value.__wrapped__]
        if any(getattr(value, "__self__", None) is owner for owner in _GLOBAL_GENERATORS):
            return [value.__name__]
        try:
            recipe = value.__reduce_ex__(4)  # what pickling would keep
        except Exception:  # locks and open files hold nothing that a result depends on
            return [type(value)]
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]

    def _of_module(self, module: ModuleType) -> str:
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


def _definition(value: type | FunctionType) -> list[Any]:
    """Its module, and for the user's code what is in memory, which in a notebook is in no file."""
    module = sys.modules.get(value.__module__)
    parts: list[Any] = [value.__qualname__, module]
    name, file = value.__module__ or "", getattr(module, "__file__", None) or ""
    from_exec = name == "builtins" and "__module__" in vars(value)
    users = name == "__main__" or from_exec or plugins.is_users(name, file)
    if isinstance(value, FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # a cell may be empty
                parts.append(cell.cell_contents)
        if users:
            parts += [value.__code__, value.__defaults__, value.__kwdefaults__]
            names = sorted(set(_names(value.__code__)) - _BOOKKEEPING)
            parts += [(key, value.__globals__[key]) for key in names if key in value.__globals__]
    elif users:
        members = vars(value)
        parts += [
            value.__bases__,
            *((k, members[k]) for k in sorted(members.keys() - _BOOKKEEPING)),
        ]
    return parts


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _names(constant)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
