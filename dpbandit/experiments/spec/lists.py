"""Whether a list in a spec is a sweep, or one value of an option that takes a vector."""

import collections.abc
import contextlib
import sys
import types
import typing
from typing import Any

import numpy as np
import numpy.typing

from dpbandit.checks import InputError
from dpbandit.experiments.spec.factories import Factory
from dpbandit.experiments.spec.values import is_list, listed


def choices(factory: Factory, key: str, value: Any) -> list[Any]:
    """The values that an option sweeps over: a list's items, unless it is a vector or matrix."""
    items = listed(value)
    flat = is_list(value) and not any(map(is_list, items))
    if flat and key in factory.parameters and _is_vector(factory, key, items):
        return [items]
    rows = bool(items) and all(is_list(row) and not any(map(is_list, row)) for row in items)
    if rows and key in factory.parameters and _takes_matrix(factory, key):
        return [items]
    if not items:
        raise InputError(f"{key} = [] sweeps over nothing; write [[]] for an empty list")
    return items


def _is_vector(factory: Factory, key: str, items: list[Any]) -> bool:
    """Whether the option's type takes this list whole.

    Numbers still sweep where one can stand for the whole list, as in `float | Sequence[float]`.
    In `int | Sequence[float]` a lone number means something else, so they do not.
    """
    kinds = _alternatives(_annotation(factory, key))
    sequences = list(filter(_is_sequence, kinds))
    entries = [entry for kind in sequences for entry in typing.get_args(kind)]
    if all(kind in kinds for kind in _alternatives(numpy.typing.ArrayLike)):
        return True
    if not sequences:
        return is_list(factory.parameters[key].default)
    if any(isinstance(item, str) for item in items):
        return str in entries or str not in kinds
    return not (items and (float in kinds or (int in kinds and int in entries)))


def _takes_matrix(factory: Factory, key: str) -> bool:
    sequences = filter(_is_sequence, _alternatives(_annotation(factory, key)))
    return any(_is_sequence(entry) for kind in sequences for entry in typing.get_args(kind))


def _annotation(factory: Factory, key: str) -> Any:
    """An option's type. One in quotes may use names imported only for type checkers."""
    annotation = factory.parameters[key].annotation
    if isinstance(annotation, str):
        home = sys.modules.get(getattr(factory.build, "__module__", ""), typing)
        names = {"np": np, "npt": numpy.typing} | vars(numpy.typing) | vars(typing) | vars(home)
        with contextlib.suppress(NameError, AttributeError, SyntaxError, TypeError):
            return eval(annotation, names)
    return annotation


def _alternatives(kind: Any) -> list[Any]:
    kind = getattr(kind, "__value__", kind)  # an alias made by a `type` statement
    if typing.get_origin(kind) is typing.Annotated:
        return _alternatives(typing.get_args(kind)[0])
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        return [found for member in typing.get_args(kind) for found in _alternatives(member)]
    return [kind]


def _is_sequence(kind: Any) -> bool:
    origin = typing.get_origin(kind) or kind
    abstract = collections.abc.Iterable, collections.abc.Collection, collections.abc.Sequence
    return origin in (list, tuple, np.ndarray, *abstract)
