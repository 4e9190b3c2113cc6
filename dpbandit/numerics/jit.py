"""How the package uses Numba: four decorators and a disk cache that cannot go stale.

No decorator turns on blanket `fastmath`, which would compile checks for NaN away.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core.typing.templates import infer_global

Function = TypeVar("Function", bound=Callable[..., Any])
# The packages that may hold compiled code, or anything that it reads.
COMPILED = (
    "dpbandit.numerics",
    "dpbandit.core",
    "dpbandit.privacy.accounting",
    "dpbandit.privacy.mechanisms",
    "dpbandit.optim",
    "dpbandit.agents",
    "dpbandit.environments.synthetic",
)
_BOUND: dict[object, Any] = {}
_HELPERS: list[object] = []  # Numba itself holds them only weakly
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def source_digest(packages: Iterable[str]) -> str:
    """A hash of every source file of these packages."""
    digest = hashlib.sha256()
    for package in packages:
        folder = Path(cast(Any, importlib.util.find_spec(package)).origin).parent
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def cache_folder() -> Path | None:
    """Where compiled code is kept, or None if that place cannot be written.

    Numba does not notice a changed callee in another file, and so could keep a mended privacy
    leak alive. Each version of the sources therefore gets a folder of its own.
    """
    folder = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("dpbandit"))
    folder /= source_digest(COMPILED)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def kernel(function: Function, *, cache: bool = True, allocates: bool = True) -> Function:
    """Compile a function that Python calls, and cache it on disk.

    Call it with one set of argument types: Numba's cache index is not safe when two processes
    add different signatures at once. One that makes no array is quicker to compile and to call
    with `allocates=False`, which turns Numba's reference counting off.
    """
    folder, users_folder = cache_folder(), numba.config.CACHE_DIR
    cache = cache and function.__module__.startswith(COMPILED)  # no other edit is noticed
    numba.config.CACHE_DIR = str(folder)
    try:
        compiler = numba.njit(cache=cache and folder is not None, _nrt=allocates, **_OPTIONS)
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def _helper(function: Function, fastmath: set[str] | bool, *, inline: bool = False) -> Function:
    """Unlike `register_jitable`, this compiles once, and not again for each kind of caller."""
    options = {"fastmath": fastmath, "forceinline": inline, "no_cpython_wrapper": True}
    _HELPERS.append(numba.njit(function, _nrt=False, **options, **_OPTIONS))
    infer_global(function, numba.typeof(_HELPERS[-1]))
    return function


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it. From Python it runs uncompiled.

    Compiled without Numba's reference counting, so it cannot allocate or return arrays.
    """
    return _helper(function, False)


def reduction(function: Function) -> Function:
    """A `helper` whose sums may be reordered, so that they use vector instructions.

    Write a square as a product. Numba compiles `**` once a process, with its first user's flags,
    so the last bits would depend on what was compiled before.
    """
    return _helper(function, {"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """A `helper` that is always inlined: loops over it vectorise, and no large state is copied."""
    return _helper(function, {"contract"}, inline=True)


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
