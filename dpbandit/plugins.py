"""Loading a user's class from a reference: "file.py:Name" or "package.module:Name"."""

import ast
import contextlib
import functools
import hashlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics import sources

_modules: dict[str, ModuleType] = {}  # the files that have been run, by a digest of their sources
_read: dict[Path, object] = {}  # each file as it was last seen, and the data that it may have read
_data: list[str] = []


def forget_files(data: Iterable[str] = ()) -> None:
    """Run each file anew when it is next named. `data` are digests of the files it may read."""
    _modules.clear()
    _data[:] = data


def load(reference: str, folder: Path | None = None) -> Any:
    """The object that a reference names."""
    source, _, name = reference.rpartition(":")
    module = load_module(source, folder)
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        own = (
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        )
        raise InputError(f"{source} has no {name!r}; {checks.nearest(name, own)}") from None


def load_module(source: str, folder: Path | None) -> ModuleType:
    """A module by its file's path, or by import name, looked for first in any `folder`."""
    try:
        if source.endswith(".py"):
            return _run_file(Path(folder or "", Path(source).expanduser()).resolve())
        if folder is None:
            return importlib.import_module(source)
        with _searched_first(folder.resolve()):
            return importlib.import_module(source)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load {source}: {explained(error)}") from error


def explained(error: BaseException) -> str:
    """An exception on one line, with the last line of the user's own code that it came through."""
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if is_users(frame.f_globals.get("__name__", ""), frame.f_code.co_filename):
            return f"{text} ({Path(frame.f_code.co_filename).name}, line {line})"
    return text


def is_users(module: str, file: str | Path) -> bool:
    """Whether a module is the user's own: not ours, not Python's and not an installed package."""
    top = module.partition(".")[0]
    return top != "dpbandit" and top not in sys.stdlib_module_names and not _installed(Path(file))


def imported_files(file: Path, root: Path, module: str) -> dict[str, Path]:
    """A module's file and those of the user's modules that it imports at any depth, by name."""
    roots = [root, *(Path(entry).resolve() for entry in sys.path if not _installed(Path(entry)))]
    found, waiting = {module: file}, [module]
    while waiting:
        importer = waiting.pop()
        for name in _imports(importer, found[importer]):
            if name not in found and (path := _located(name, roots)) and is_users(name, path):
                found[name] = path
                waiting.append(name)
    return found


def _installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _imports(module: str, file: Path) -> Iterator[str]:
    """Every name that may be a module which this one needs, with the packages above each."""
    package = module.split(".") if file.name == "__init__.py" else module.split(".")[:-1]
    names = [package]
    for node in ast.walk(ast.parse(file.read_bytes(), file.name)):
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else []
            source = above + (node.module.split(".") if node.module else [])
            names += [[*source, alias.name] for alias in node.names]
    for parts in names:
        yield from (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def _located(name: str, roots: Iterable[Path]) -> Path | None:
    stem = name.replace(".", "/")
    paths = (root / file for root in roots for file in (f"{stem}/__init__.py", f"{stem}.py"))
    return next((path for path in paths if path.is_file()), None)


def _run_file(file: Path) -> ModuleType:
    """Run a file as a module, unless Python holds it already and nothing has changed."""
    if not file.is_file():
        others = (path.name for path in file.parent.glob("*.py"))
        raise InputError(f"there is no file {file}; {checks.nearest(file.name, others)}")
    files = imported_files(file, file.parent, "__plugin__")
    contents = {path: path.read_bytes() for path in files.values()}
    digest = hashlib.sha256(repr(contents).encode()).hexdigest()
    name = f"{file.stem.replace('.', '_')}_{digest[:12]}"
    if name in _modules:
        return _modules[name]
    files[file.stem] = files.pop("__plugin__")
    _drop_outdated({key: path for key, path in files.items() if path.is_relative_to(file.parent)})
    if _file_of(file.stem) == file:  # with any setting changed since
        return sys.modules[file.stem]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    try:
        with _searched_first(file.parent):
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    _modules[name] = module
    cloudpickle.register_pickle_by_value(module)  # no other process can import it by this name
    return module


def _drop_outdated(files: dict[str, Path]) -> None:
    """Have these modules imported anew, if one of them may no longer be what its file says."""
    now = {path: (path.read_bytes(), *_data) for path in files.values()}
    outdated = any(
        (_read[path] != now[path] if path in _read else sources.edited([path]))
        or _file_of(name) not in (None, path)
        for name, path in files.items()
    )
    _read.update(now)
    if outdated:
        for name, path in files.items():
            if is_users(name, _file_of(name) or path):
                sys.modules.pop(name, None)
            with contextlib.suppress(OSError):  # bytecode misses an edit within the same second
                Path(importlib.util.cache_from_source(str(path))).unlink()


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).resolve() if file else None


@contextlib.contextmanager
def _searched_first(folder: Path) -> Iterator[None]:
    """Search a folder first for now, and last afterwards, for imports inside functions."""
    entry = str(folder)
    if entry not in sys.path:
        sys.path.append(entry)
    sys.path.insert(0, entry)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(entry)
