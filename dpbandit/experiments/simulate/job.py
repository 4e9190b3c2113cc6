"""A job is one agent in one environment, fully stated. A run is a job played under one seed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym

from dpbandit.core.feedback.timeline import IMMEDIATE, Feedback
from dpbandit.experiments.spec.factories import Factory
from dpbandit.experiments.spec.values import Options
from dpbandit.registry import make_agent


@dataclass(frozen=True, eq=False)
class Stream:
    """An environment with its options: under one seed, the same rounds for every agent.

    Attributes:
        horizon: The rounds to play, or None for as many as the environment declares.
        key: A digest of its options, data and code.
    """

    factory: Factory
    options: Options
    horizon: int | None
    key: str

    def make(self) -> gym.Env[Any, Any]:
        return self.factory.environment(self.options)


@dataclass(eq=False)
class Job:
    """The fields after `feedback` are filled in by `preflight`.

    Attributes:
        label: The agent and its setting, for messages.
        key: A digest of all that the numbers depend on, apart from the seed.
        measures: What is read from the agent and the environment at `checkpoints` rounds.
        reported: Which of "regret" and "uniform_regret" the environment reports.
        info_keys: The further keys of `info` to record.
        grouped: Whether it replays a log whose rows come in groups.
        cost: A rough guess at a run's seconds.
        memory: A rough guess at its agent's bytes.
        shares: Whether it can be played beside others on one draw of the stream.
    """

    label: str
    stream: Stream
    factory: Factory
    options: Options
    checkpoints: int
    key: str
    feedback: Feedback = IMMEDIATE
    horizon: int = 0
    measures: tuple[str, ...] = ()
    reported: tuple[str, ...] = ()
    info_keys: tuple[str, ...] = ()
    grouped: bool = False
    cost: float = 0.0
    memory: float = 0.0
    shares: bool = False

    @property
    def built_in(self) -> bool:
        return self.factory.built_in and self.stream.factory.built_in

    def make_agent(self, env: gym.Env[Any, Any], seed: int) -> Any:
        options = {"horizon": self.horizon, **self.options}
        return make_agent(self.factory.build, env, seed=seed, **options)


class Failure(NamedTuple):
    """A run that did not finish. Rounds count from 1; round 0 is the setting up."""

    key: str
    agent: str
    seed: int
    round: int | None
    error: str
