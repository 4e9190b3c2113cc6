"""The agent under audit: how to build it, and what it claims."""

import contextlib
import dataclasses
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.problem import DECLARED, Problem
from dpbandit.plugins import explained
from dpbandit.privacy.accounting.budget import Budget
from dpbandit.registry import agent_class

_SHAPE = ("dim", "arms", "layout")
_CLAIM = ("epsilon", "delta")
_LONGEST = 100_000
# Few features give sharp tests. Agents may need more, and longer streams, to choose among them.
_NARROW, _WIDE, _SHORT = 4, 16, 16
_LARGEST = 20_000  # arms times dim
# What a replay tries, where the options leave it open.
_MODES: tuple[dict[str, Any], ...] = (
    {"dim": 64},
    {"dim": _NARROW, "arms": 3, "shared": True, "link": "logistic"},
    {"dim": _WIDE, "link": "poisson"},
)
_DENSE = {"dim": 300}, {"p": 2}  # one more mode, for an agent that takes a ball


@contextlib.contextmanager
def named_failures(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        message = f"agent {name!r} fails on an ordinary stream: {explained(error)}"
        raise InputError(message) from error


class Subject:
    """Splits options into the problem's, the agent's and, if it states no privacy, the claim."""

    def __init__(self, agent: str | Callable[..., Any], options: dict[str, Any]) -> None:
        self.name = str(getattr(agent, "__name__", agent))
        self._factory = agent_class(agent)
        accepted = checks.option_names(self._factory)
        if accepted is not None:
            known = {*accepted, *DECLARED, *_SHAPE, *_CLAIM} - {"problem", "seed"}
            checks.known_options(f"agent {self.name!r}", options, known)

        options = dict(options)
        facts = {key: options.pop(key) for key in (*DECLARED, *_SHAPE) if key in options}
        if "layout" in facts:
            layout = checks.choice("layout", facts.pop("layout"), ("per-arm", "shared"))
            facts["shared"] = layout == "shared"
        self.horizon, self.dim = facts.pop("horizon", None), facts.get("dim")
        if self.horizon is not None:
            self.horizon = checks.integer("horizon", self.horizon, least=1, most=_LONGEST)
        self._problem = Problem(**{"dim": _WIDE, "arms": 2, **facts}, horizon=1)
        self.require_size(_LARGEST, "an audit's limit")
        modes = [{key: mode[key] for key in mode if key not in facts} for mode in _MODES]
        problems = [self.problem(_LONGEST, mode) for mode in modes]
        self.modes: list[tuple[dict[str, Any], dict[str, Any]]] = [  # facts, and options
            (mode, {}) for i, mode in enumerate(modes) if problems[i] not in problems[:i]
        ]
        if "p" in (accepted or ()) and "p" not in options and self.dim is None:
            self.modes.append(_DENSE)

        parameters = inspect.signature(self._factory).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        self._stated = {key: value for key, value in (defaults | options).items() if key in _CLAIM}
        self._options = {
            key: value for key, value in options.items() if accepted is None or key in accepted
        }

    def problem(self, horizon: int, mode: dict[str, Any] | None = None) -> Problem:
        facts = {"dim": self.dim or (_NARROW if horizon <= _SHORT else _WIDE), **(mode or {})}
        return dataclasses.replace(self._problem, horizon=horizon, context_shape=(), **facts)

    def require_size(self, most: int, limit: str) -> None:
        if (size := self._problem.arms * self._problem.dim) > most:
            raise InputError(f"arms times dim is {size:,}; {limit} is {most:,}")

    def build(self, problem: Problem, seed: int, **options: Any) -> Any:
        return self._factory(problem, seed=seed, **self._options, **options)

    def claim(self, problem: Problem) -> tuple[float, float]:
        """The agent's own (epsilon, delta), or else that of the options."""
        privacy: Any = getattr(self.build(problem, 0), "privacy", None)
        if getattr(privacy, "epsilon", math.inf) < math.inf:
            return float(privacy.epsilon), float(privacy.delta)
        pure = self._stated.get("delta") == 0
        if "epsilon" in self._stated:
            delta = None if pure else self._stated.get("delta")
            budget = Budget.over(problem.horizon, self._stated["epsilon"], delta)
            if budget.epsilon < math.inf:
                return budget.epsilon, 0.0 if pure else budget.delta
        raise InputError(
            f"agent {self.name!r} claims no privacy, so there is nothing to refute; "
            "set a finite epsilon to audit it against that"
        )
