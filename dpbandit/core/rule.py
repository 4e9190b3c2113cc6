"""An agent's rule for one round, compiled for single calls and for blocks of rounds."""

import math
from collections.abc import Callable
from typing import Any

from dpbandit.core.choice import Turn, best_arm, withhold
from dpbandit.core.feedback.extras import Extras, hold
from dpbandit.core.feedback.users import admit
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper, kernel
from dpbandit.numerics.vectors import all_finite, dot

Score = Callable[[Any, Floats, Turn, Floats], None]
Update = Callable[[Any, Floats, int, float, int], None]
REFUSED = -1


class Rule:
    """Two `jit.helper` functions over an agent's state, a named tuple of arrays and numbers.

    `score(state, context, turn, scores)` rates every arm and changes nothing. The best arm on offer
    is played, ties at random. `update(state, context, arm, reward, t)` learns from a round that may
    have been played long ago, and t rounds have been learned before it. A context is finite, with
    shape (`Problem.rows`, dim).
    """

    def __init__(self, score: Score, update: Update) -> None:
        # These two take a context in its own shape: NumPy would be slower to reshape it.
        def act(
            state: Any, given: Floats, rows: int, acts: int, t: int, key: int, scores: Floats
        ) -> int:
            context = given.reshape((rows, given.size // rows))
            if not all_finite(context):
                return REFUSED
            turn = Turn(acts, t, key)
            score(state, context, turn, scores)
            return best_arm(scores, turn)

        def learn(state: Any, given: Floats, rows: int, arm: int, reward: float, t: int) -> bool:
            context = given.reshape((rows, given.size // rows))
            if not all_finite(context):
                return False
            update(state, context, arm, reward, t)
            return True

        def follow(
            state: Any,
            steps: Ints,
            contexts: Floats,
            rewards: Floats,
            arms: Ints,
            row: int,
            acts: int,
            t: int,
            key: int,
            pause: int,
            scores: Floats,
            extras: Extras | None,
        ) -> tuple[int, int, int, int]:
            """Follow a timeline's steps from `row` on.

            It stops when `pause` rounds have been learned, when the rows run out, and before a
            number that is not finite. Returns the steps done, and the new row, acts and t.
            Numba leaves out the branches on `extras` if that is None.
            """
            done = 0
            while done < len(steps) and t < pause:
                slot = steps[done]
                if slot >= 0:
                    if row == len(arms) or not all_finite(contexts[row]):
                        break
                    turn = Turn(acts, t, key)
                    score(state, contexts[row], turn, scores)
                    if extras is not None and len(extras.masks):
                        withhold(scores, extras.masks[row])
                    arm = best_arm(scores, turn)
                    if extras is not None and len(extras.logged) and arm != extras.logged[row]:
                        row += 1  # as if it had never been shown
                        continue
                    if not math.isfinite(rewards[row, arm]):
                        break
                    if extras is not None:
                        hold(extras, slot, row, contexts[row], arm, rewards[row, arm])
                    arms[row] = arm
                    row, acts = row + 1, acts + 1
                elif extras is None:
                    arm = arms[row - 1]
                    update(state, contexts[row - 1], arm, rewards[row - 1, arm], t)
                    t += 1
                else:
                    held, slot = extras.held, ~slot
                    if not extras.limit or admit(extras.visits, held.users[slot], extras.limit):
                        update(state, held.contexts[slot], held.arms[slot], held.rewards[slot], t)
                        t += 1
                done += 1
            return done, row, acts, t

        names = [f"{part.__module__}.{part.__name__}" for part in (score, update)]
        ours = all(name.startswith("dpbandit.") for name in names)  # the cache sees no other edits

        def compiled(function: Callable[..., Any], name: str) -> Callable[..., Any]:
            function.__qualname__ = "_".join((*names, name)).replace(".", "_")  # its cache file
            return kernel(function, cache=ours, allocates=False)

        self.act, self.learn = compiled(act, "act"), compiled(learn, "learn")
        self.follow, self.follow_extras = compiled(follow, "follow"), compiled(follow, "extras")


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
    """Rate the arms so that `arm` is played, or any other alike if it is not on offer."""
    for other in range(scores.size):
        scores[other] = 1.0 if other == arm else 0.0


@helper
def ignore(state: Any, context: Floats, arm: int, reward: float, t: int) -> None:
    """The update of an agent that learns nothing."""
