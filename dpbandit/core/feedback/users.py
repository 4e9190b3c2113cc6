"""Returning users: a private agent learns from each one's first few rounds only."""

import contextlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Ints
from dpbandit.numerics.jit import helper


class Visits:
    """How many rounds have been learned from each user.

    Attributes:
        limit: The most that may be.
        counts: By a user's index. It is replaced as users are added.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.counts = np.zeros(0, np.int64)
        self._indices = _Indices()

    @classmethod
    def of(cls, agent: object) -> "Visits | None":
        """What an agent's guarantee calls for, or None if it may learn from every round."""
        privacy = getattr(agent, "privacy", None)
        limit = None if privacy is None else getattr(privacy, "rounds_per_user", 1)
        return None if limit is None else cls(limit)

    def indices(self, users: Sequence[Hashable]) -> Ints:
        indices = np.fromiter(map(self._indices.__getitem__, users), np.int64, len(users))
        self._make_room()
        return indices

    def admits(self, user: Hashable) -> bool:
        """Whether one more of this user's rounds may be learned. If so, it is counted."""
        index = self._indices[user]
        self._make_room()
        return admit(self.counts, index, self.limit)

    def _make_room(self) -> None:
        if len(self._indices) > len(self.counts):
            self.counts = np.append(self.counts, np.zeros(len(self._indices), np.int64))


class _Indices(dict[Hashable, int]):
    """Numbers users in the order in which they are first looked up."""

    def __missing__(self, user: Hashable) -> int:
        self[user] = index = len(self)
        return index


@helper
def admit(counts: Ints, index: int, limit: int) -> bool:
    if counts[index] >= limit:
        return False
    counts[index] += 1
    return True


def checked_users(users: ArrayLike, rounds: int) -> NDArray[Any]:
    """An id for each round."""
    ids = np.asarray(users)
    if ids.shape != (rounds,):
        raise InputError(f"the users have shape {ids.shape}; they must be one id for each round")
    if ids.dtype.kind in "iu":
        return ids
    # As objects, since a NaN among text would otherwise become the text "nan".
    return np.array([checked_user(user) for user in np.asarray(users, object)], object)


def checked_user(user: Any) -> Hashable:
    """An id that equals itself, so that its owner is known on returning."""
    if type(user) is int:
        return user
    with contextlib.suppress(TypeError):  # no hash; or pandas' NA, which has no truth value
        hash(user)
        if user is not None and user == user and not (isinstance(user, str) and not user.strip()):
            return user  # type: ignore[no-any-return]
    raise InputError(
        f"user = {checks.shown(user)} identifies nobody; an id is a number or text that is the "
        "same in all of one person's rounds"
    )
