"""Whatever builds an agent or an environment, in a form that can be sent to a worker."""

import copy
import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from dpbandit import checks, plugins, registry
from dpbandit.checks import InputError
from dpbandit.experiments.spec.values import NOT_TAKEN, Options


@dataclass(eq=False)
class Factory:
    """A class or function, or the reference by which another process finds it.

    Attributes:
        name: What results call it.
        target: A callable, a Gymnasium `EnvSpec`, an environment to copy, or a name in `module`.
        module: An import name, or a file's absolute path.
        folder: Where to look for that import name first.
    """

    name: str
    target: Any
    module: str = ""
    folder: str = ""

    @functools.cached_property
    def build(self) -> Callable[..., Any]:
        found = self.target
        if self.module:
            found = plugins.load(f"{self.module}:{found}", Path(self.folder))
        elif isinstance(found, gym.Env):
            found = functools.partial(_copied, found)
        elif isinstance(found, EnvSpec):
            point = found.entry_point
            found = plugins.load(point) if isinstance(point, str) else point
        if not callable(found):
            raise InputError(f"{self.name} must be a class or a function, not {found!r}")
        return found  # type: ignore[no-any-return]

    @functools.cached_property
    def home(self) -> ModuleType | None:
        """The module that the reference names, which may not be the one that defines it."""
        return plugins.load_module(self.module, Path(self.folder)) if self.module else None

    @functools.cached_property
    def accepted(self) -> set[str] | None:
        """The options that it takes, or None if it takes any."""
        return checks.option_names(self.build)

    @functools.cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """Its named parameters, with those that it passes on to its bases."""
        bases = reversed(self.build.__mro__[:-1]) if isinstance(self.build, type) else ()
        chain = [vars(base)["__init__"] for base in bases if "__init__" in vars(base)]
        found: dict[str, inspect.Parameter] = {}
        for function in chain or [self.build]:
            found |= inspect.signature(function).parameters
        named = set(found) if self.accepted is None else self.accepted
        return {key: found[key] for key in named & set(found)}

    @property
    def package(self) -> str:
        """The top-level package or module that defines it."""
        return (getattr(self.build, "__module__", None) or "").partition(".")[0]

    @property
    def built_in(self) -> bool:
        return self.package == "dpbandit"

    def default(self, key: str) -> Any:
        if key not in self.parameters:
            return "default" if self.accepted is None or key == "horizon" else NOT_TAKEN
        default = self.parameters[key].default
        return "default" if default is None or default is inspect.Parameter.empty else default

    def environment(self, options: Options) -> gym.Env[Any, Any]:
        if self.accepted is not None:
            checks.known_options(f"environment {self.name!r}", options, {*self.accepted, "id"})
        if isinstance(self.target, EnvSpec):
            return gym.make(self.target, disable_env_checker=True, **options)
        env = self.build(**options)
        if not isinstance(env, gym.Env):
            raise InputError(f"{self.name} gave {type(env).__name__}, not a Gymnasium environment")
        return env

    def __getstate__(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.__dataclass_fields__}


def agent_factory(name: Any, folder: Path) -> Factory:
    if isinstance(name, str) and ":" in name:
        return _referenced(name, folder)
    return Factory(name if isinstance(name, str) else _name_of(name), registry.agent_class(name))


def environment_factory(name: Any, folder: Path) -> Factory:
    if not isinstance(name, str):
        return Factory(name.id if isinstance(name, EnvSpec) else _name_of(name), name)
    module, _, rest = name.rpartition(":")
    if module and re.fullmatch(r"[\w.]+", rest):
        return _referenced(name, folder)
    if module:  # Gymnasium's own form, "module:Id-v0", where the module registers the id
        plugins.load_module(module, folder)
    elif name.endswith(".py"):
        raise InputError(f"id = {name!r} names no class; write '{name}:Class'")
    points = registry.registered_environments()
    if rest in points:
        return Factory(rest, plugins.load(points[rest].value))
    if rest not in gym.registry:
        nearest = checks.nearest(rest, [*gym.registry, *points]).partition(" (choices")[0]
        raise InputError(f"id = {name!r} is unknown; {nearest}")
    return Factory(rest, gym.registry[rest])


def _referenced(reference: str, folder: Path) -> Factory:
    module, _, name = reference.rpartition(":")
    if (folder / f"{module}.py").is_file():  # as a file it is read anew for each sweep
        module += ".py"
    if module.endswith(".py"):
        module = str((folder / Path(module).expanduser()).resolve())
    return Factory(name, name, module, str(folder))


def _copied(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    return copy.deepcopy(env)


def _name_of(thing: Any) -> str:
    thing = getattr(thing, "func", thing)  # inside a functools.partial
    return str(getattr(thing, "__name__", type(getattr(thing, "unwrapped", thing)).__name__))
