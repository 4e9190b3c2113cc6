"""What is installed, with a line about each, for `dpbandit list`."""

import inspect
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym

from dpbandit import plugins, registry
from dpbandit.experiments import bundled
from dpbandit.experiments.spec.factories import Factory, agent_factory, environment_factory


def everything() -> dict[str, dict[str, str]]:
    ids = [name for name in gym.registry if name.startswith("dpbandit/")]
    ids += registry.registered_environments()
    studies = {}
    for study in bundled.names():
        parts = bundled.parts(study)
        for part, path in parts.items():
            head = bundled.head(path)
            about = ". ".join(str(head[key]) for key in ("title", "description") if key in head)
            studies[f"{study}/{part}" if len(parts) > 1 else study] = " ".join(about.split())
    return {
        "Agents": {
            name: _about(agent_factory, name) for name in sorted(registry.registered_agents())
        },
        "Environments": {name: _about(environment_factory, name) for name in ids},
        "Studies": studies,
    }


def _about(find: Callable[[str, Path], Factory], name: str) -> str:
    try:
        return (inspect.getdoc(find(name, Path()).build) or "").partition("\n")[0]
    except Exception as error:  # one broken package must not hide the rest
        return f"cannot be loaded: {plugins.explained(error)}"
