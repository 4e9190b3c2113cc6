"""What makes a run give the same numbers in any process, and leave that process as it was."""

import contextlib
import functools
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from dpbandit.core.seeding import generator


@contextlib.contextmanager
def kept_random_state() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


def seed_global_state(seed: int) -> None:
    """Make a plug-in that draws from the global generators repeatable."""
    derived = int(generator(seed, "global").integers(2**32))
    np.random.seed(derived)  # noqa: NPY002
    random.seed(derived)


def one_thread() -> Any:
    """A context in which BLAS uses one thread, since its sums depend on their number."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """The search for thread pools is slow, and only an import can add one."""
    return ThreadpoolController()
