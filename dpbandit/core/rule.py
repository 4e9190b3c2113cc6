"""An agent's rule for one round, compiled for single calls and for blocks of rounds."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper, kernel
from dpbandit.numerics.vectors import all_finite, dot

Score = Callable[[Any, Floats, int, Floats], None]
Update = Callable[[Any, Floats, int, float, int], None]
REFUSED = -1


class Rule:
    """Two `jit.helper` functions over an agent's state, a named tuple of arrays and numbers.

    `score(state, context, t, scores)` rates every arm, and the best is played, ties at random.
    `update(state, context, arm, reward, t)` learns. A context is finite, with shape
    (`Problem.rows`, dim), and t rounds have been learned before this one.
    """

    def __init__(self, score: Score, update: Update) -> None:
        def act(state: Any, context: Floats, t: int, ticket: int, scores: Floats) -> int:
            if not all_finite(context):
                return REFUSED
            score(state, context, t, scores)
            return _best_arm(scores, ticket)

        def learn(state: Any, context: Floats, arm: int, reward: float, t: int) -> bool:
            if not all_finite(context):
                return False
            update(state, context, arm, reward, t)
            return True

        def play(
            state: Any,
            contexts: Floats,
            rewards: Floats,
            t: int,
            ticket: int,
            scores: Floats,
            arms: Ints,
        ) -> int:
            """Play round by round until a number is not finite. Returns the rounds played."""
            for i in range(len(arms)):
                context = contexts[i]
                if not all_finite(context):
                    return i
                score(state, context, t + i, scores)
                arms[i] = arm = _best_arm(scores, ticket + i)
                if not math.isfinite(rewards[i, arm]):
                    return i
                update(state, context, arm, rewards[i, arm], t + i)
            return len(arms)

        names = [f"{part.__module__}.{part.__name__}" for part in (score, update)]
        for function in (act, learn, play):  # a cache file for each rule
            function.__qualname__ = "_".join((*names, function.__name__)).replace(".", "_")
        ours = all(name.startswith("dpbandit.") for name in names)  # the cache sees no other edits
        self.act = kernel(act, cache=ours)
        self.learn = kernel(learn, cache=ours)
        self.play = kernel(play, cache=ours)


@helper
def row_index(arm: int, count: int) -> int:
    """An arm's index among `count` feature rows or parameters: its own, or the only one."""
    return min(arm, count - 1)


@helper
def predict(estimates: Floats, context: Floats, scores: Floats) -> None:
    """Each arm's linear prediction, in either layout."""
    for arm in range(scores.size):
        scores[arm] = dot(
            estimates[row_index(arm, len(estimates))], context[row_index(arm, len(context))]
        )


@helper
def insist(arm: int, scores: Floats) -> None:
    """Rate the arms so that `arm` is played."""
    for other in range(scores.size):
        scores[other] = 1.0 if other == arm else 0.0


@helper
def ignore(state: Any, context: Floats, arm: int, reward: float, t: int) -> None:
    """The update of an agent that learns nothing."""


@helper
def _best_arm(scores: Floats, ticket: int) -> int:
    """An arm with the top score; `ticket` settles ties. NaN, from overflow, never wins."""
    best, top, tied = 0, -math.inf, 0
    for arm in range(scores.size):
        if scores[arm] > top:
            best, top, tied = arm, scores[arm], 1
        elif scores[arm] == top:
            tied += 1
    if tied > 1:
        skip = int(_uniform(ticket) * tied)
        for arm in range(scores.size):
            if scores[arm] == top:
                if skip == 0:
                    return arm
                skip -= 1
    return best


@helper
def _uniform(ticket: int) -> float:
    """The ticket-th number in [0, 1) of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = np.uint64(ticket) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
