"""What both contract checks use."""

import contextlib
import pickle
import random
from collections.abc import Iterator
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from dpbandit import plugins
from dpbandit.checks import InputError

Env = gym.Env[Any, Any]
ROUNDS = 200


def unpickled(thing: Any, name: str) -> Any:
    with blamed(f"pickling {name} (is a lock, an open file or a generator function in it?)"):
        return pickle.loads(cloudpickle.dumps(thing))


@contextlib.contextmanager
def blamed(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{action} failed: {plugins.explained(error)}") from error


@contextlib.contextmanager
def global_state_kept(name: str, source: str) -> Iterator[None]:
    def state() -> bytes:
        return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002

    before = state()
    yield
    if state() != before:
        raise InputError(f"{name} uses the global state of np.random or random; draw from {source}")
