"""How the package uses Numba: its decorators, and calls without a type lookup.

No decorator turns on blanket `fastmath`, which would compile checks for NaN away.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.typing.templates import infer_global

from dpbandit.checks import InputError
from dpbandit.numerics import pipelines
from dpbandit.numerics.cache import COMPILED, DiskCache

if numba.config.DISABLE_JIT:
    raise InputError("NUMBA_DISABLE_JIT is set, but dpbandit's kernels only run compiled; unset it")

Function = TypeVar("Function", bound=Callable[..., Any])
_BOUND: dict[object, Any] = {}
_HELPERS: list[object] = []  # Numba itself holds them only weakly
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, *, cache: bool = True, allocates: bool = True) -> Function:
    """Compile a function that Python calls, and cache it on disk.

    One that makes no array is quicker to compile and to call with `allocates=False`, which turns
    Numba's reference counting off.
    """
    compiled = numba.njit(function, _nrt=allocates, pipeline_class=pipelines.Kernel, **_OPTIONS)
    if cache and function.__module__.startswith(COMPILED):  # no other edit is noticed
        compiled._cache = DiskCache(function)
    return cast(Function, compiled)


def in_place(function: Function) -> Function:
    """A `kernel` that makes no array."""
    return kernel(function, allocates=False)


def _helper(function: Function, pipeline: type, **options: Any) -> Function:
    """Unlike `register_jitable`, this compiles once, and not again for each kind of caller."""
    options = {"fastmath": False, "forceinline": False, "no_cpython_wrapper": True} | options
    _HELPERS.append(
        numba.njit(function, _nrt=False, pipeline_class=pipeline, **options, **_OPTIONS)
    )
    infer_global(function, numba.typeof(_HELPERS[-1]))
    return function


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it. From Python it runs uncompiled.

    Compiled without Numba's reference counting, so it cannot allocate or return arrays.
    """
    return _helper(function, pipelines.Helper)


def reduction(function: Function) -> Function:
    """A `helper` whose sums may be reordered, so that they use vector instructions.

    Write a square as a product. Numba compiles `**` once a process, with its first user's flags,
    so the last bits would depend on what was compiled before.
    """
    return _helper(function, pipelines.Reduction, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """A `helper` that is always inlined: loops over it vectorise, and no large state is copied."""
    return _helper(function, pipelines.Helper, fastmath={"contract"}, forceinline=True)


def bind(compiled: Function, *example: object) -> Function:
    """A kernel without its per-call type lookup. Later arguments must have the example's types."""
    key = compiled, _shape_of(example)
    if key not in _BOUND:  # Numba needs longer to type a state than a short run takes
        _BOUND[key] = cast(Any, compiled).compile(tuple(map(numba.typeof, example)))
    return cast(Function, _BOUND[key])


def _shape_of(value: object) -> object:
    """A quick key that differs wherever Numba's types do."""
    if isinstance(value, tuple):
        return type(value), *map(_shape_of, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return type(value)
    return numba.typeof(value)
