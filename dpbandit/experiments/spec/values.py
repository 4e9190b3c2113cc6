"""Checks on the shape of a spec's tables and values."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError

Options = dict[str, Any]
NOT_TAKEN = "n/a"  # the value of a swept option in an environment that lacks it
BUDGET = ("epsilon", "delta")


def table(key: str, value: object) -> Options:
    if not isinstance(value, Mapping):
        raise InputError(f"{key} = {checks.shown(value)} must be a table of keys and values")
    return {str(name): item for name, item in value.items()}


def text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{key} = {checks.shown(value)} must be text in quotes")
    return value


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    )


def listed(value: Any) -> list[Any]:
    """A list's items, or a lone value as a list of one."""
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return list(value.tolist())
    return list(value) if is_list(value) else [value]


def plain(value: Any) -> Any:
    """A value as JSON can hold it. Objects are named, not stored."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if is_list(value):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, PurePath):
        return str(value)
    shape = getattr(value, "shape", "")
    return getattr(value, "__name__", f"{type(value).__name__}{shape}")


def scalar(value: Any) -> Any:
    """A swept value as one entry of a results table: a number, a flag or text."""
    value = plain(value)
    if value == "inf":
        return math.inf
    return value if isinstance(value, str | int | float) else str(value)


def matches(params: Options, wanted: Options) -> bool:
    """Whether each wanted key in `params` holds the wanted value, or one in a list."""
    return all(
        params[key] in map(scalar, listed(values))
        for key, values in wanted.items()
        if key in params
    )
