"""What `reset` or `step` says of the next round: its context, the arms on offer and its user."""

from collections.abc import Hashable
from typing import Any

from dpbandit.checks import InputError
from dpbandit.core.choice import checked_masks
from dpbandit.core.feedback.users import checked_user
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Bools, Floats

MASK, USER = "action_mask", "user"  # keys of info
Observed = tuple[Any, dict[str, Any]]  # an observation, and the info that comes with it
Arrival = tuple[Floats, Bools | None, Hashable]


class Reader:
    """Reads one environment's observations. The first `info` tells which keys all must have."""

    def __init__(self, problem: Problem, first: dict[str, Any]) -> None:
        self._problem = problem
        self._given = MASK in first, USER in first

    def read(self, observation: Any, info: dict[str, Any]) -> Arrival:
        """Copies, since some environments reuse their buffers."""
        self.require_same_keys(info)
        masked, named = self._given
        return (
            self._problem.context(observation).copy(),
            checked_masks(info[MASK], (self._problem.arms,)) if masked else None,
            checked_user(info[USER]) if named else None,
        )

    def first_on_offer(self, observation: Any, info: dict[str, Any]) -> int:
        mask = self.read(observation, info)[1]
        return self._problem.first_arm + (0 if mask is None else int(mask.argmax()))

    def require_same_keys(self, info: dict[str, Any]) -> None:
        if (MASK in info, USER in info) != self._given:
            key = MASK if (MASK in info) != self._given[0] else USER
            raise InputError(
                f'info["{key}"] comes with some observations only; '
                "give it with every one, from reset and from step"
            )
