"""Which arms are on offer in each round, and whose round it is."""

from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.core.feedback.arrivals import MASK, USER


class Traffic:
    """Both are independent of the contexts and rewards, which stay as they are without them."""

    def __init__(self, arms: int, availability: float, users: int | None) -> None:
        self._arms = arms
        self._availability = checks.number("availability", availability, above=0, most=1)
        self._users = None if users is None else checks.integer("users", users, least=1, most=2**62)

    def setup(self, rng: np.random.Generator) -> None:
        """Branch off from `rng`, without drawing from it."""
        if self._availability < 1 or self._users:
            self._offers, self._arrivals = rng.spawn(2)

    def draw(self, n: int) -> dict[str, Any]:
        details: dict[str, Any] = {}
        if self._availability < 1:
            draws = self._offers.random((n, self._arms))
            details[MASK] = masks = draws < self._availability
            masks[np.arange(n), draws.argmin(axis=1)] = True  # adds an arm only where there is none
        if self._users:
            details[USER] = self._arrivals.integers(self._users, size=n)
        return details
