"""Differentially private contextual bandits. Importing this registers the environments."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

import gymnasium

# Lets an installed copy supply `agents` and `environments` when Python starts in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)

for _name in ("Linear", "Logistic", "Poisson", "Regression", "Table"):
    gymnasium.register(
        f"dpbandit/{_name}-v0", f"dpbandit.environments.{_name.lower()}:{_name}Bandit"
    )

if TYPE_CHECKING:
    from dpbandit.agent import Agent as Agent
    from dpbandit.checks import InputError as InputError
    from dpbandit.contracts.agent import check_agent as check_agent
    from dpbandit.contracts.environment import check_environment as check_environment
    from dpbandit.environment import BanditEnv as BanditEnv
    from dpbandit.experiments.failures import RunError as RunError
    from dpbandit.experiments.results import Results as Results
    from dpbandit.experiments.runner import run as run
    from dpbandit.experiments.study import load as load
    from dpbandit.privacy.audit import audit as audit
    from dpbandit.problem import Problem as Problem
    from dpbandit.registry import make_agent as make_agent

# Public names load on first use, so that the command line starts without Numba or pandas.
_HOMES = {
    "Agent": "agent",
    "BanditEnv": "environment",
    "InputError": "checks",
    "Problem": "problem",
    "Results": "experiments.results",
    "RunError": "experiments.failures",
    "load": "experiments.study",
    "audit": "privacy.audit",
    "check_agent": "contracts.agent",
    "check_environment": "contracts.environment",
    "make_agent": "registry",
    "run": "experiments.runner",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dpbandit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dpbandit.{_HOMES[name]}"), name)
