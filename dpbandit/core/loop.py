"""One agent's run: it follows a `Timeline`, a block or a round at a time."""

import inspect
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import require_on_offer
from dpbandit.core.environment import Block, checked_arm
from dpbandit.core.feedback.extras import NO_MASKS, NOTHING, Extras, Held
from dpbandit.core.feedback.timeline import IMMEDIATE, Feedback, Timeline
from dpbandit.core.feedback.users import Visits
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Bools, Floats, Ints

REJECTED = -1
_PLANNED_ROUNDS = 1024


def loop_for(agent: Any, feedback: Feedback = IMMEDIATE, seed: Seed = None) -> "Loop":
    """The quickest loop that bypasses nothing that the agent's `act` and `learn` do."""
    return (CompiledLoop if plays_blocks(agent) else RoundLoop)(agent, feedback, seed)


def plays_blocks(agent: Any) -> bool:
    return isinstance(agent, CompiledAgent) and stands_for(agent, "follow", "act", "learn")


def stands_for(thing: object, fast: str, *slow: str) -> bool:
    """Whether no method in `slow` has been overridden since `fast` was written."""
    for owner in (thing, *type(thing).__mro__):
        if fast in vars(owner):
            return True
        if any(name in vars(owner) for name in slow):
            break
    return False


def require_mask(agent: Any) -> None:
    """Refuse an agent that could not be told which arms are on offer."""
    if not _takes_mask(agent):
        raise InputError(
            f'the environment gives info["action_mask"], but {type(agent).__name__}.act takes no '
            "mask; write act(self, context, mask=None)"
        )


def _takes_mask(agent: Any) -> bool:
    parameters = _parameters(agent.act)
    return "mask" in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())


def _parameters(method: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(method).parameters
    except ValueError:  # an extension module's method need not tell
        return {}


class Loop:
    """Plays one stream's blocks in turn. It never changes a block, so many loops can share one.

    Attributes:
        rounds: Rounds played. In the replay of a log, these are the accepted rows.
    """

    def __init__(self, agent: Any, feedback: Feedback = IMMEDIATE, seed: Seed = None) -> None:
        self.rounds = 0
        self._agent, self._immediate = agent, feedback.immediate
        self._timeline = Timeline(feedback, seed)

    def play(self, block: Block) -> Ints:
        """The arm of each row, counted from 0, or REJECTED where a replay passes the row over."""
        raise NotImplementedError


class CompiledLoop(Loop):
    """For a `CompiledAgent`."""

    def __init__(self, agent: Any, feedback: Feedback = IMMEDIATE, seed: Seed = None) -> None:
        super().__init__(agent, feedback, seed)
        self._steps = NOTHING  # left over when a replay ran out of rows
        self._held = Held.empty(agent.problem)
        self._backlog = feedback.backlog(agent.problem.horizon)
        self._has_users: bool | None = None

    def play(self, block: Block) -> Ints:
        arms, row = np.full(len(block.rewards), REJECTED), 0
        extras = self._extras(block)
        try:
            while row < len(arms):
                if not len(self._steps):
                    self._steps = self._timeline.extend(len(arms) - row)
                if extras is not None:
                    slots = max(self._timeline.slots, self._backlog)
                    self._held = self._held.with_room(self._agent.problem, slots)
                    extras = extras._replace(held=self._held)
                self._steps, row = self._agent.follow(
                    self._steps, block.contexts, block.rewards, arms, row, extras
                )
        finally:  # so that a failure knows its round
            self.rounds += int(np.count_nonzero(arms != REJECTED))
        return arms

    def _extras(self, block: Block) -> Extras | None:
        if self._has_users == (block.users is None):  # held rounds would escape their users' limit
            raise InputError("either every block of a stream names its users, or none does")
        self._has_users = block.users is not None
        visits = None if block.users is None else self._agent.visits
        if self._immediate and visits is None and block.masks is None and block.logged is None:
            return None
        masks = NO_MASKS if block.masks is None else block.masks
        extras = Extras(self._held, masks, NOTHING if block.logged is None else block.logged)
        if visits is None or block.users is None:
            return extras
        users = visits.indices(block.users.tolist())
        return extras._replace(users=users, visits=visits.counts, limit=visits.limit)


class RoundLoop(Loop):
    """For any agent. Without blocks, call `act`, and then `observe` or `reject`.

    An agent that declares `privacy` is given no more of a user's rounds than that covers.
    """

    def __init__(self, agent: Any, feedback: Feedback = IMMEDIATE, seed: Seed = None) -> None:
        super().__init__(agent, feedback, seed)
        self._steps: deque[int] = deque()
        self._held: dict[int, tuple[Floats, int, float, Hashable]] = {}
        self._visits = Visits.of(agent)
        self.takes_mask, self.takes_user = _takes_mask(agent), "user" in _parameters(agent.learn)

    def act(self, context: Floats, mask: Bools | None, first: int, arms: int) -> int:
        """The agent's choice, checked, among `arms` arms that are numbered from `first`."""
        if mask is None:
            return first + checked_arm(self._agent.act(context), first, arms)
        if not self.takes_mask:
            require_mask(self._agent)
        index = checked_arm(self._agent.act(context, mask=mask.copy()), first, arms)
        require_on_offer(index, mask, first)
        return first + index

    def reject(self) -> None:
        """Pass over the row just shown, as a replay does when the log holds another arm."""
        if isinstance(self._agent, CompiledAgent):
            self._agent.acts -= 1  # so that arms take their turns as they would in live play

    def observe(self, context: Floats, arm: int, reward: float, user: Hashable = None) -> None:
        """Take the round just played, and let the agent learn from all that are now due."""
        if self._immediate:
            self._learn(context, arm, reward, user)
        else:
            steps = self._steps
            if not steps:
                steps.extend(self._timeline.extend(_PLANNED_ROUNDS).tolist())
            self._held[steps.popleft()] = context, arm, reward, user
            while steps and steps[0] < 0:
                self._learn(*self._held.pop(~steps.popleft()))
        self.rounds += 1

    def play(self, block: Block) -> Ints:
        rows, count = block.rewards.shape
        contexts, absent = checks.finite("contexts", block.contexts), [None] * rows
        masks = absent if block.masks is None else block.masks
        users = absent if block.users is None else block.users.tolist()
        logged = absent if block.logged is None else block.logged.tolist()
        arms, reward_of = [], block.rewards.item
        for row, drawn in enumerate(contexts):
            context = drawn.copy()
            arm = self.act(context, masks[row], 0, count)
            if logged[row] is None or logged[row] == arm:
                reward = checks.real("the reward", reward_of(row, arm))
                self.observe(context, arm, reward, users[row])
            else:
                self.reject()
                arm = REJECTED
            arms.append(arm)
        return np.array(arms)

    def _learn(self, context: Floats, arm: int, reward: float, user: Hashable) -> None:
        if user is not None and self._visits is not None and not self._visits.admits(user):
            return
        if user is not None and self.takes_user:
            self._agent.learn(context, arm, reward, user=user)
        else:
            self._agent.learn(context, arm, reward)
