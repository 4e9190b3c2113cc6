"""Differentially private contextual bandits. Importing this registers the environments."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from dpbandit import interrupts
from dpbandit.numerics import sources  # noqa: F401 (it notes the time of this import)

interrupts.guard_start_up()

import gymnasium  # noqa: E402

# Lets an installed copy supply `agents` and `environments` when Python starts in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)

for _name in ("Linear", "Log", "Logistic", "Poisson", "Regression", "Table"):
    gymnasium.register(
        f"dpbandit/{_name}-v0",
        f"dpbandit.environments.{_name.lower()}:{_name}Bandit",
        order_enforce=False,  # `BanditEnv` checks for itself, and each wrapper slows every step
        disable_env_checker=True,
    )

if TYPE_CHECKING:
    from dpbandit.checks import InputError as InputError
    from dpbandit.core.agent import Agent as Agent
    from dpbandit.core.environment import BanditEnv as BanditEnv
    from dpbandit.core.problem import Problem as Problem
    from dpbandit.experiments.results.failures import RunError as RunError
    from dpbandit.experiments.results.loading import load as load
    from dpbandit.experiments.results.results import Results as Results
    from dpbandit.experiments.runner import run as run
    from dpbandit.optim.estimator import PrivateGLM as PrivateGLM
    from dpbandit.privacy.audit import audit as audit
    from dpbandit.registry import make_agent as make_agent
    from dpbandit.testing.agent import check_agent as check_agent
    from dpbandit.testing.environment import check_environment as check_environment

# Public names load on first use, so that the command line starts without Numba or pandas.
_HOMES = {
    "Agent": "core.agent",
    "BanditEnv": "core.environment",
    "InputError": "checks",
    "PrivateGLM": "optim.estimator",
    "Problem": "core.problem",
    "Results": "experiments.results.results",
    "RunError": "experiments.results.failures",
    "load": "experiments.results.loading",
    "audit": "privacy.audit",
    "check_agent": "testing.agent",
    "check_environment": "testing.environment",
    "make_agent": "registry",
    "run": "experiments.runner",
}
__all__ = list(_HOMES)
__version__ = "0.2.0"


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dpbandit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dpbandit.{_HOMES[name]}"), name)
