"""Checks on what users pass in. Each error names the key, the value and the nearest valid one."""

import contextlib
import difflib
import inspect
import json
import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

_REQUIRED: ContextVar[list[float]] = ContextVar("required")


class InputError(ValueError):
    """An option, a file or a call that cannot be used. The message says why."""


class TooLargeError(InputError):
    """A method needs more memory for this problem than the machine has."""


def shown(value: object) -> str:
    """A value as a user would type it."""
    return repr(value.item() if isinstance(value, np.generic) else value)


def as_toml(options: Mapping[str, object], between: str = "\n") -> str:
    """Options as a spec writes them."""
    return between.join(
        f"{_toml_key(key)} = {_toml_value(value)}" for key, value in options.items()
    )


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml_value(key)


def _toml_value(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {as_toml(value, ', ')} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def nearest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about a word that is not among the choices."""
    names = sorted(choices)
    if not names:
        return "there are none to choose from"
    closest = difflib.get_close_matches(str(word), names, n=1, cutoff=0)[0]
    return f"the nearest is {closest!r} (choices: {', '.join(names)})"


def choice(key: str, value: object, choices: Iterable[str]) -> str:
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        raise InputError(f"{key} = {shown(value)} is unknown; {nearest(value, names)}")
    return value


def flag(key: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{key} = {shown(value)} must be true or false")
    return bool(value)


def integer(key: str, value: object, *, least: int = 0, most: float = math.inf) -> int:
    """A whole number in a range. Floats such as 1e4 count."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise InputError(f"{key} = {shown(value)} must be a whole number, {least} or more")
    whole = int(cast(float, value))
    if not least <= whole <= most:
        closest = int(min(max(whole, least), most))
        raise InputError(f"{key} = {whole} is out of range; the nearest valid value is {closest:,}")
    return whole


def number(
    key: str,
    value: object,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    above: float | None = None,
    below: float | None = None,
    infinite: bool = False,
) -> float:
    """A real number in a range. With `infinite`, infinity and the text "inf" count too."""
    if infinite and isinstance(value, str) and value == "inf":
        value = math.inf
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or math.isnan(value):
        raise InputError(f"{key} = {shown(value)} must be a number")
    real = float(value)
    if math.isinf(real) and not infinite:
        rule = "it must be finite"
    elif above is not None and real <= above:
        rule = f"it must be above {above:g}"
    elif below is not None and real >= below:
        rule = f"it must be below {below:g}"
    elif not least <= real <= most:
        rule = f"the nearest valid value is {min(max(real, least), most):g}"
    else:
        return real
    raise InputError(f"{key} = {shown(value)} is out of range; {rule}")


def real(name: str, value: Any) -> float:
    """One finite number, such as a reward. It is quick, and takes whatever converts to a float."""
    try:
        if math.isfinite(value):
            return float(value)
    except (TypeError, OverflowError):
        pass
    raise InputError(f"{name} is {shown(value)}; it must be a finite number")


def floats(key: str, value: object) -> NDArray[np.float64]:
    """An array of any shape as contiguous float64. It may be the caller's own array."""
    try:
        return np.asarray(value, np.float64, "C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{key} must hold numbers only: {error}") from None


def finite(key: str, value: object) -> NDArray[np.float64]:
    """Like `floats`, and every entry is finite."""
    array = floats(key, value)
    if np.count_nonzero(np.isfinite(array)) < array.size:  # `all` is slower on a short one
        index = np.argwhere(~np.isfinite(array))[0]
        where = str(index.tolist()) if array.ndim else ""
        raise InputError(f"{key}{where} is {array[tuple(index)]}; it must be finite")
    return array


def option_names(factory: object) -> set[str] | None:
    """The keywords that a class or function takes, or None if it takes any.

    A class that passes `**options` on takes those of its bases too.
    """
    if not callable(factory):
        raise InputError(f"{factory!r} is not a class or a function")
    chain = [factory]
    if isinstance(factory, type):
        chain = [
            vars(base)["__init__"] for base in factory.__mro__[:-1] if "__init__" in vars(base)
        ]
    names: set[str] = set()
    for function in chain:
        parameters = inspect.signature(function).parameters.values()
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        names |= {parameter.name for parameter in parameters if parameter.kind in named}
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
            return names - {"self"}
    return None if chain else names


def known_options(owner: str, options: dict[str, object], names: Iterable[str]) -> None:
    """Refuse the first option that `owner` does not take."""
    valid = set(names)
    for key, value in options.items():
        if key not in valid:
            raise InputError(f"{owner} has no option {key} = {shown(value)}; {nearest(key, valid)}")


@contextlib.contextmanager
def memory_required() -> Iterator[list[float]]:
    """Collects the sizes that are passed to `require_memory` meanwhile."""
    token = _REQUIRED.set([])
    try:
        yield _REQUIRED.get()
    finally:
        _REQUIRED.reset(token)


def require_memory(owner: str, size: float) -> None:
    """Refuse, before allocating, a state of `size` bytes that would not fit in half the memory."""
    import psutil

    _REQUIRED.get([]).append(size)
    limit = psutil.virtual_memory().total / 2
    if size > limit:
        raise TooLargeError(
            f"{owner} would need {size / 1e9:,.1f} GB for this problem; "
            f"the limit is half of this machine's memory, {limit / 1e9:,.1f} GB"
        )
