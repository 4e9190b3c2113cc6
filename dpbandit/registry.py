"""Finding agents by name, and building them for an environment."""

import functools
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import gymnasium as gym

from dpbandit import checks
from dpbandit.problem import DECLARED, problem_of


@functools.cache
def registered_agents() -> dict[str, EntryPoint]:
    """Every installed agent, ours and others', by name."""
    return {point.name: point for point in entry_points(group="dpbandit.agents")}


def agent_class(name: str | Callable[..., Any]) -> Callable[..., Any]:
    if callable(name):
        return name
    agents = registered_agents()
    found: Callable[..., Any] = agents[checks.choice("agent", name, agents)].load()
    return found


def make_agent(name: str | Callable[..., Any], env: gym.Env[Any, Any], **options: Any) -> Any:
    """Build an agent for any environment with a `Box` observation and `Discrete` actions.

    The agent receives the public `Problem`, never the environment. The options `horizon`, `link`,
    `context_bound`, `reward_bound` and `radius` go into that problem, and the rest to the agent.
    Without a `seed` the agent draws fresh entropy.
    """
    maker = agent_class(name)
    accepted = checks.option_names(maker)
    if accepted is not None:
        owner = f"agent {getattr(name, '__name__', name)!r}"
        checks.known_options(owner, options, {*accepted, *DECLARED} - {"problem"})
    declared = {key: options.pop(key) for key in DECLARED if key in options}
    return maker(problem_of(env, **declared), **{"seed": None, **options})
