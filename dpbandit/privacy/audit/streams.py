"""Neighbouring streams that are built to be told apart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Floats

FAR = 1e6  # times the declared bounds
_LARGEST = 1e308


class Stream(NamedTuple):
    contexts: Floats  # (rounds, *context shape)
    rewards: Floats  # (rounds, arms)


class User(NamedTuple):
    context: Floats
    reward: float  # of every arm
    arm: int | None  # the arm that is learned; None leaves it to the agent


class Pair(NamedTuple):
    """Two streams that differ in one user."""

    description: str
    problem: Problem
    others: Stream
    position: int  # the differing user's round, from 0
    users: tuple[User, User]
    times: tuple[int, ...]  # the releases are watched once this many rounds are learned


def ordinary_stream(problem: Problem, sign: int = 1) -> Stream:
    """Users within the bounds, from whom there is much to learn. The sign reverses the lesson."""
    rng = generator(0, "audit stream")
    rows = rng.uniform(-1, 1, (problem.horizon, problem.rows, problem.dim))
    slopes = sign * np.cos(np.pi * np.arange(problem.models))
    rewards = 0.8 * rows[:, :, 0] * slopes + rng.uniform(-0.2, 0.2, (problem.horizon, problem.arms))
    if problem.link != "identity":
        rewards = (rewards > 0).astype(float)
    contexts = problem.context_bound * rows.reshape(-1, *problem.context_shape)
    return Stream(contexts, problem.reward_bound * rewards)


def silent_stream(problem: Problem) -> Stream:
    """Users with no features and no rewards."""
    shapes = problem.context_shape, (problem.arms,)
    return Stream(*(np.zeros((problem.horizon, *shape)) for shape in shapes))


def probes(problem: Problem) -> Floats:
    """Other users' contexts, on which the agent's action is watched."""
    directions = np.ones((4, problem.dim))
    directions[1], directions[2, 1:], directions[3, :-1] = -1, 0, 0
    return np.array([context_along(problem, direction) for direction in directions])


def extreme_users(problem: Problem) -> dict[str, User]:
    """Users among whom some two move a clipped statistic about as far as it can go."""
    dim, last, top = problem.dim, problem.arms - 1, problem.reward_bound
    corner, axes = context_along(problem, np.ones(dim)), np.eye(2, dim)
    first, second = (FAR * context_along(problem, np.array(axis, float)) for axis in axes)
    contexts = {
        "a corner": corner,
        "the opposite corner": -corner,
        "alternating signs": context_along(problem, np.resize([1.0, -1.0], dim)),
        "a far corner": FAR * corner,
        "the opposite far corner": -FAR * corner,
        "a far first feature": first,
        "no features": 0 * corner,
    }
    users = {
        f"{name} with a vast {side} reward": User(context, sign * FAR**3 * top, 0)
        for name, context in contexts.items()
        for side, sign in (("positive", 1), ("negative", -1))
    }
    for size in (-1, -0.3, 0.3, 1, 30):  # a clip may treat outliers apart
        users[f"a corner with a reward of {size * top:g}"] = User(corner, size * top, 0)
    return users | {
        "a corner on the last arm": User(corner, FAR**3 * top, last),
        "a corner on the agent's arm": User(corner, top, None),
        "the opposite corner on the agent's arm": User(-corner, top, None),
        "a far first feature with no reward": User(first, 0.0, 0),
        "a far second feature with no reward": User(second, 0.0, 0),
        "values that overflow": User(_LARGEST * np.sign(corner), -_LARGEST, last),
    }


def released_values(agent: Any) -> dict[str, Floats]:
    """Copies of the agent's `estimate` and `intercept`, if it has them."""
    values = {key: getattr(agent, key, None) for key in ("estimate", "intercept")}
    return {
        key: np.array(value, float)
        for key, value in values.items()
        if value is not None and not callable(value)
    }


def pairs(problem: Problem, releases: list[int]) -> Iterator[Pair]:
    """Each kind of difference, at each edge of the schedule, among silent and ordinary users."""
    horizon, ordinary = problem.horizon, ordinary_stream(problem)
    silent = silent_stream(problem)
    edges = {edge + side for edge in (*releases[:2], releases[-1]) for side in (-1, 0)}
    for index in sorted({0, releases[0] // 2, horizon - 1} | edges - {horizon}):
        times = _times(index, releases, horizon)
        for crowd, others in (("silent", silent), ("ordinary", ordinary)):
            for kind, users in _differences(problem).items():
                description = f"{kind} in round {index + 1} of {horizon}, among {crowd} users"
                yield Pair(description, problem, others, index, users, times)


def _differences(problem: Problem) -> dict[str, tuple[User, User]]:
    corner, top = context_along(problem, np.ones(problem.dim)), problem.reward_bound
    plain = User(corner, top, 0)
    return {
        "an extreme reward": (plain, User(corner, -top, 0)),
        "a flipped context": (User(corner, top, None), User(-corner, top, None)),
        "a different played arm": (plain, User(corner, top, problem.arms - 1)),
        "a user with no data": (plain, User(0 * corner, 0.0, 0)),
        "a reward far out of bounds": (User(corner, FAR * top, 0), User(corner, -FAR * top, 0)),
        "a context far out of bounds": (User(FAR * corner, top, 0), User(corner, -top, 0)),
        "values that overflow": (User(_LARGEST * np.sign(corner), _LARGEST, 0), plain),
    }


def context_along(problem: Problem, direction: Floats) -> Floats:
    """Where arms share a parameter, every other arm's row points the opposite way."""
    signs = np.where(np.arange(problem.rows) == 0, 1.0, -1.0)
    return problem.context_bound * np.outer(signs, direction).reshape(problem.context_shape)


def _times(index: int, releases: list[int], horizon: int) -> tuple[int, ...]:
    """Just before and after the user, the next releases, and ever fewer of the later ones."""
    later = [time for time in releases if time > index]
    picks = np.geomspace(1, len(later), 5).astype(int) - 1 if later else []
    return tuple(sorted({index, index + 1, *later[:3], *(later[i] for i in picks), horizon}))
