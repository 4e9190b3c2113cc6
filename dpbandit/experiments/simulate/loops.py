"""The two loops that play rounds: over an environment's blocks, and through `step`.

A call to `feed` or `play` returns a row for the reward, one for each name in `Job.reported` and
one for each in `Job.info_keys`, with a column for each round. If the job is `grouped`, the groups
follow in a last row.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.environment import ACCEPTED, GROUP, BanditEnv, Block
from dpbandit.core.feedback.arrivals import Arrival, Observed, Reader
from dpbandit.core.loop import REJECTED, RoundLoop, loop_for, stands_for
from dpbandit.core.problem import problem_of
from dpbandit.experiments.simulate.job import Job
from dpbandit.numerics.arrays import Floats

_PASSIVE = (gym.wrappers.PassiveEnvChecker, gym.wrappers.OrderEnforcing)
_MOST_STEPS = 4096


def draws_blocks(env: gym.Env[Any, Any]) -> bool:
    """Whether reading blocks would bypass nothing that `step` does."""
    while type(env) in _PASSIVE:
        env = env.env  # type: ignore[attr-defined]
    return isinstance(env, BanditEnv) and stands_for(env, "next_block", "step")


def reads_blocks(job: Job, env: gym.Env[Any, Any]) -> bool:
    """Whether the job takes the block loop. Only `step` gives further keys of `info`."""
    return draws_blocks(env) and not job.info_keys


class BlockLoop:
    """Is fed blocks, which it must not change. The agent sees one round and reward at a time."""

    def __init__(self, agent: Any, job: Job, seed: int) -> None:
        self._loop = loop_for(agent, job.feedback, seed)

    @property
    def rounds(self) -> int:
        """Rounds finished."""
        return self._loop.rounds

    def feed(self, block: Block) -> Floats:
        arms = self._loop.play(block)
        chosen = np.arange(0, block.rewards.size, block.rewards.shape[1]) + arms
        rewards = block.rewards.take(chosen)
        if block.logged is None:
            return np.array((rewards, block.regrets.take(chosen), block.uniform_regrets))
        rows = [rewards] if block.groups is None else [rewards, block.groups]
        return np.array(rows)[:, arms != REJECTED]


class StepLoop:
    """Plays any Gymnasium environment, starting a new episode whenever one ends."""

    def __init__(self, agent: Any, job: Job, seed: int, env: Any, opening: Observed) -> None:
        self._env, self._job, self._loop = env, job, RoundLoop(agent, job.feedback, seed)
        self._reader = Reader(problem_of(env, horizon=job.horizon), opening[1])
        self._next: Arrival | None = self._reader.read(*opening)

    @property
    def rounds(self) -> int:
        return self._loop.rounds

    def play(self, most: int) -> Floats:
        env, loop, job, read = self._env, self._loop, self._job, self._reader.read
        first, count = int(env.action_space.start), int(env.action_space.n)
        rows: list[list[float]] = []
        while len(rows) < min(most, _MOST_STEPS):
            context, mask, user = self._next or read(*self._next_episode())
            arm = loop.act(context, mask, first, count)
            following, reward, terminated, truncated, info = env.step(arm)
            if info.get(ACCEPTED, True) or not isinstance(env.unwrapped, BanditEnv):
                row = [checks.real("the reward", reward)]
                for key in job.reported:
                    row.append(checks.real(key, info.get(key)))
                for key in job.info_keys:
                    row.append(checks.real(key, info[key]) if key in info else math.nan)
                if job.grouped:
                    row.append(info[GROUP])
                loop.observe(context, arm, row[0], user)
                rows.append(row)
            else:
                loop.reject()
            self._next = None if terminated or truncated else read(following, info)
        return np.array(rows).T

    def _next_episode(self) -> Observed:
        if isinstance(self._env.unwrapped, BanditEnv):
            raise InputError("the episode ended before the horizon; another could repeat users")
        opening: Observed = self._env.reset()
        return opening
