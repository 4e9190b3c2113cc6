"""Taking objects, classes and functions apart, as they are in memory, to fingerprint them."""

import contextlib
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
        return [value.__wrapped__]
    if any(getattr(value, "__self__", None) is owner for owner in _GLOBAL_GENERATORS):
        return [value.__name__]
    try:
        recipe = value.__reduce_ex__(4)  # what pickling would keep
    except Exception:
        return [type(value)] if isinstance(value, _STATELESS) else None
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _definition(value: type | FunctionType, packages: set[str]) -> list[Any]:
    """Its module, and for the user's code what is in memory, which in a notebook is in no file."""
    module = sys.modules.get(value.__module__)
    parts: list[Any] = [value.__qualname__, module]
    name, file = value.__module__ or "", getattr(module, "__file__", None) or ""
    from_exec = name == "builtins" and "__module__" in vars(value)
    named = name == "__main__" or name.partition(".")[0] in packages
    users = named or from_exec or plugins.is_users(name, file)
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
