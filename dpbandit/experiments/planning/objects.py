"""Taking objects, classes and functions apart, as they are in memory, to fingerprint them."""

import contextlib
import copyreg
import functools
import inspect
import io
import random
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from dpbandit import plugins

_STATELESS = (io.IOBase, type(threading.Lock()), type(threading.RLock()))  # for a result, that is
_BOOKKEEPING = {  # names whose values tell where code stands, not what it does
    *("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__module__", "__name__", "__file__", "__doc__", "__annotations__"),
}
_GLOBAL_GENERATORS = [getattr(module.shuffle, "__self__", ...) for module in (random, np.random)]


def _is_global_generator(value: Any) -> bool:
    """Their state counts for nothing, since each run seeds them."""
    return any(value is generator for generator in _GLOBAL_GENERATORS)


def is_data(value: Any) -> bool:
    """Whether it is an array, a frame or the like, which is quicker to hash whole."""
    numeric = type(value).__module__.partition(".")[0] in ("numpy", "pandas")
    return numeric and not callable(value) and not _is_global_generator(value)


def parts(value: Any, packages: set[str]) -> Iterable[Any] | None:
    """What an object is made of, or None if that is hidden. `packages` count as the user's."""
    if isinstance(value, list):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, type | FunctionType):
        return _definition(value, packages)
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return [value.func]
    if hasattr(value, "__wrapped__"):  # static methods, caches, Numba's functions
        if hasattr(value, "cache_clear") and _is_users(value, packages):
            value.cache_clear()  # what it holds cannot be seen, and may stem from older data
        return [value.__wrapped__]
    if _is_global_generator(getattr(value, "__self__", value)):
        return [getattr(value, "__name__", "")]
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)  # what pickling would keep
    except Exception:
        return [type(value)] if isinstance(value, _STATELESS) else None
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _is_users(value: Any, packages: set[str]) -> bool:
    name = value.__module__ or ""
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    from_exec = name == "builtins" and "__module__" in vars(value)
    named = name == "__main__" or name.partition(".")[0] in packages
    return named or from_exec or plugins.is_users(name, file)


def _definition(value: type | FunctionType, packages: set[str]) -> list[Any]:
    """Its module, and for the user's code what is in memory, which in a notebook is in no file."""
    parts: list[Any] = [value.__qualname__, sys.modules.get(value.__module__)]
    users = _is_users(value, packages)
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
