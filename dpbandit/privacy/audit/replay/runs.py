"""One run under the listener, and all that the world sees of it."""

import inspect
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dpbandit.core.agent import CompiledAgent
from dpbandit.core.feedback.timeline import Feedback
from dpbandit.core.loop import RoundLoop, plays_blocks
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Bools, Floats
from dpbandit.privacy.audit.replay.listener import Diverged, Listener
from dpbandit.privacy.audit.streams import Stream, User, released_values
from dpbandit.privacy.release import LISTENER

_LOOKS = 16  # at the estimate: evenly through the run, and as many soon after the user


class Scenario(NamedTuple):
    """A stream with room for one person."""

    description: str
    problem: Problem
    options: dict[str, Any]  # of the agent, beyond those that the audit was given
    others: Stream
    rounds: tuple[int, ...] = ()  # that person's, from 0
    delay: int = 0  # of every reward
    masks: Bools | None = None  # (rounds, arms)
    seed: int = 0


class Run:
    """Making one plays it.

    Args:
        user: Who fills the scenario's rounds. A `Stream` replaces what is learned in all rounds.
        script: The run whose releases this one is given.

    Attributes:
        failure: Why it ended early, if it did.
    """

    def __init__(
        self,
        build: Callable[..., Any],
        scenario: Scenario,
        user: User | Stream | None = None,
        script: "Run | None" = None,
        probe: Callable[..., None] | None = None,
    ) -> None:
        self.listener: Listener = Listener(script.listener if script else None)
        self.listener.probe = probe or self.listener.probe
        self.failure: BaseException | None = None
        self._scenario, self._user, self._script = scenario, user, script
        self._actions = np.zeros(scenario.problem.horizon, np.int64)
        self._looks: list[tuple[int, dict[str, Floats]]] = []
        self._random_states: list[list[Any]] = []
        token = LISTENER.set(self.listener)
        try:
            self.agent = build(scenario.problem, scenario.seed, **scenario.options)
            self._play()
            self.listener.finish()
        except (Exception, Diverged) as error:
            self.failure = error
        finally:
            LISTENER.reset(token)

    @property
    def privacy(self) -> Any:
        return getattr(self.agent, "privacy", None)

    def difference(self, script: "Run") -> str | None:
        """What the world sees change between two runs that made the same releases."""
        if isinstance(self.failure, Diverged):
            return str(self.failure)
        if self.failure is not None:
            return f"the agent fails with {type(self.failure).__name__}: {self.failure}"
        for (time, values), (_, expected) in zip(self._looks, script._looks, strict=True):
            for key in values | expected:
                if not np.array_equal(values.get(key, ()), expected.get(key, ()), equal_nan=True):
                    return f"the {key} after round {time} changes"
        for time in np.flatnonzero(self._actions != script._actions).tolist():
            return f"another user's action, in round {time + 1}, changes"
        ledgers = [list(getattr(run.privacy, "mechanisms", ())) for run in (self, script)]
        return None if ledgers[0] == ledgers[1] else "the ledger changes"

    def _play(self) -> None:
        scenario, agent = self._scenario, self.agent
        horizon, (contexts, rewards) = scenario.problem.horizon, scenario.others
        compiled = isinstance(agent, CompiledAgent)
        self.loop = loop = RoundLoop(agent, Feedback(scenario.delay))
        self.listener.clock = lambda: agent.rounds if compiled else loop.rounds + 1
        plain = not (scenario.delay or isinstance(self._user, Stream)) and scenario.masks is None
        soon = min(scenario.rounds, default=0) + np.geomspace(1, horizon, _LOOKS)
        times = np.r_[np.linspace(0, horizon, _LOOKS), soon, scenario.rounds].astype(int)
        stops = {*times.clip(0, horizon).tolist(), *(t + 1 for t in scenario.rounds)}
        for start, stop in itertools.pairwise(sorted(stops)):
            if plain and plays_blocks(agent) and start not in scenario.rounds:
                self._actions[start:stop] = agent.play(contexts[start:stop], rewards[start:stop])
            else:
                for t in range(start, stop):
                    self._round(t)
            self._looks.append((stop, released_values(agent)))

    def _round(self, t: int) -> None:
        scenario, user = self._scenario, self._user
        mask = None if scenario.masks is None else scenario.masks[t]
        if isinstance(user, User) and t in scenario.rounds:
            self._serve(user, mask)
        else:
            self._actions[t] = arm = self._act(scenario.others.contexts[t], mask)
            stream = scenario.others
            if isinstance(user, Stream):
                stream, arm = user, int(user.rewards[t].argmax())
            self.loop.observe(stream.contexts[t].copy(), arm, stream.rewards.item(t, arm))
        if t - scenario.delay in scenario.rounds:
            self._couple()

    def _serve(self, user: User, mask: Bools | None) -> None:
        """Their own action is not watched: joint privacy lets it depend on their data."""
        if mask is not None:
            mask = (np.arange(len(mask)) == user.arm) | (user.arm is None)
        chosen = self._act(user.context, mask)
        self._couple()
        sample = user.context.copy(), chosen if user.arm is None else user.arm, user.reward
        if len(self._scenario.rounds) > 1 and self.loop.takes_user:
            self.agent.learn(*sample, user="canary")  # with no loop to count the visits for it
        else:
            self.loop.observe(*sample, "canary")

    def _act(self, context: Floats, mask: Bools | None) -> int:
        return self.loop.act(context.copy(), mask, 0, self._scenario.problem.arms)

    def _couple(self) -> None:
        """Put the agent's generators where the script's were: how much was drawn is no leak."""
        generators = list(_generators(self.agent, set()))
        if self._script is None:
            self._random_states.append([_state(generator) for generator in generators])
            return
        states = self._script._random_states[len(self._random_states)]
        self._random_states.append(states)
        for generator, state in zip(generators, states, strict=False):
            if isinstance(generator, random.Random):
                generator.setstate(state)
            else:
                generator.state = state


def rounds_per_user(privacy: Any) -> int:
    return getattr(privacy, "rounds_per_user", None) or 1


def _state(generator: Any) -> Any:
    return generator.getstate() if isinstance(generator, random.Random) else generator.state


def _generators(thing: object, seen: set[int]) -> Iterator[Any]:
    """Every source of random bits that an object holds, however deep."""
    if id(thing) in seen or inspect.ismodule(thing) or inspect.isclass(thing):
        return
    seen.add(id(thing))
    if isinstance(thing, np.random.Generator | np.random.RandomState):
        yield thing._bit_generator  # type: ignore[union-attr]
    elif isinstance(thing, random.Random):
        yield thing
    elif not hasattr(thing, "mechanisms"):  # a ledger is long, and holds none
        parts = thing if isinstance(thing, list | tuple | dict) else getattr(thing, "__dict__", ())
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from _generators(part, seen)
