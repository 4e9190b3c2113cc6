"""Observations that are not plain arrays: sparse ones, and those of other Gymnasium spaces."""

import contextlib
from typing import Any

import gymnasium as gym
import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats

Space = gym.Space[Any]


def as_box(space: Space) -> gym.spaces.Box:
    """The space of contexts: a `Box` itself, or what Gymnasium flattens any other into."""
    if isinstance(space, gym.spaces.Box) and space.shape:
        return space
    with contextlib.suppress(NotImplementedError):
        if isinstance(flat := gym.spaces.flatten_space(space), gym.spaces.Box):
            return flat
    raise InputError(f"the observation space {space} does not flatten into a Box")


def as_context(observation: Any, shape: tuple[int, ...], space: Space | None) -> Floats:
    """A sparse observation made dense, or one of `space` flattened. Anything else is refused."""
    if hasattr(observation, "toarray"):
        array = checks.floats("context", observation.toarray())
        array = array[0] if array.shape == (1, *shape) else array
    elif space is None:
        array = checks.floats("context", observation)
    elif _belongs(observation, space):
        array = checks.floats("context", gym.spaces.flatten(space, observation))
    else:
        raise InputError(f"the observation {checks.shown(observation)} is not one of {space}")
    if array.shape != shape:
        raise InputError(f"the context has shape {array.shape}; it must be {shape}")
    return array


def _belongs(value: Any, space: Space) -> bool:
    """Like `space.contains`, but a `Box` takes numbers of any type and size."""
    if isinstance(space, gym.spaces.Box):
        return checks.floats("context", value).shape == space.shape
    if isinstance(space, gym.spaces.Dict):
        fits = isinstance(value, dict) and value.keys() == space.spaces.keys()
        return fits and all(_belongs(value[key], part) for key, part in space.spaces.items())
    if isinstance(space, gym.spaces.Tuple):
        fits = isinstance(value, tuple | list | np.ndarray) and len(value) == len(space.spaces)
        return fits and all(map(_belongs, value, space.spaces))
    return bool(space.contains(value))
