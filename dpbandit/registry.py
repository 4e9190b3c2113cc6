"""Finding agents by name, and building them for an environment."""

import dataclasses
import functools
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import gymnasium as gym

from dpbandit import checks, plugins
from dpbandit.checks import InputError
from dpbandit.core.environment import BanditEnv
from dpbandit.core.problem import DECLARED, Problem, problem_of
from dpbandit.core.seeding import generator


@functools.cache
def registered_agents() -> dict[str, EntryPoint]:
    """Every installed agent, ours and others', by name."""
    return {point.name: point for point in entry_points(group="dpbandit.agents")}


@functools.cache
def registered_environments() -> dict[str, EntryPoint]:
    """The environments that other packages declare as entry points, by name."""
    return {point.name: point for point in entry_points(group="dpbandit.environments")}


def agent_class(name: str | Callable[..., Any]) -> Callable[..., Any]:
    """An agent's class, from a registered name, "file.py:Class", "module:Class" or itself."""
    if callable(name):
        return name
    if isinstance(name, str) and ":" in name:
        found: Callable[..., Any] = plugins.load(name, Path())
    elif isinstance(name, str) and name.endswith(".py"):
        raise InputError(f"agent = {name!r} names no class; write '{name}:Class'")
    else:
        agents = registered_agents()
        found = plugins.load(agents[checks.choice("agent", name, agents)].value)
    return found


def make_agent(
    name: str | Callable[..., Any], env: gym.Env[Any, Any] | Problem, **options: Any
) -> Any:
    """Build an agent for any environment with a `Box` observation and `Discrete` actions.

    The agent receives the public `Problem`, never the environment; `env` may be that problem.
    The options `horizon`, `link`,
    `context_bound`, `reward_bound` and `radius` go into that problem, and the rest to the agent.
    Without a `seed` the agent draws fresh entropy. A seed that is known voids its privacy
    guarantee, and so does a secret one that is used twice, since the noise then cancels.
    """
    factory = agent_class(name)
    accepted = checks.option_names(factory)
    if accepted is not None:
        owner = f"agent {getattr(name, '__name__', name)!r}"
        checks.known_options(owner, options, {*accepted, *DECLARED} - {"problem"})
    declared = {key: options.pop(key) for key in DECLARED if key in options}
    seed = options.pop("seed", None)
    if isinstance(env, Problem):
        given = {key: value for key, value in declared.items() if value is not None}
        return factory(dataclasses.replace(env, **given), seed=seed, **options)
    if not isinstance(env, gym.Env):
        raise InputError(f"env = {checks.shown(env)} must be a Gymnasium environment or a Problem")
    ours = getattr(factory, "__module__", "").startswith("dpbandit.")
    if seed is not None and not ours and not isinstance(env.unwrapped, BanditEnv):
        # Gymnasium's `np_random` is `default_rng(seed)`, the very stream that a plug-in would make.
        seed = int(generator(seed, "agent").integers(2**32))
    return factory(problem_of(env, **declared), seed=seed, **options)
