"""The two loops that play rounds: over an environment's blocks, and through `step`.

A call to `feed` or `play` returns a row for the reward, one for each name in `Job.reported` and
one for each in `Job.info_keys`, with a column for each round.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.environment import BanditEnv, Block, checked_arm
from dpbandit.experiments.simulate.job import Job
from dpbandit.numerics.arrays import Floats, Ints

_PASSIVE = (gym.wrappers.PassiveEnvChecker, gym.wrappers.OrderEnforcing)
_MOST_STEPS = 4096


def draws_blocks(env: gym.Env[Any, Any]) -> bool:
    """Whether reading blocks would bypass nothing that `step` does."""
    while type(env) in _PASSIVE:
        env = env.env  # type: ignore[attr-defined]
    return isinstance(env, BanditEnv) and _stands_for(env, "next_block", "step")


def reads_blocks(job: Job, env: gym.Env[Any, Any]) -> bool:
    """Whether the job takes the block loop. Only `step` gives further keys of `info`."""
    return draws_blocks(env) and not job.info_keys


def plays_blocks(agent: Any) -> bool:
    """Whether the agent's `play` would bypass nothing that `act` and `learn` do."""
    return isinstance(agent, CompiledAgent) and _stands_for(agent, "play", "act", "learn")


def _stands_for(thing: object, fast: str, *slow: str) -> bool:
    """Whether no method in `slow` has been overridden since `fast` was written."""
    for owner in (thing, *type(thing).__mro__):
        if fast in vars(owner):
            return True
        if any(name in vars(owner) for name in slow):
            break
    return False


class BlockLoop:
    """Is fed blocks, which it must not change. The agent sees one round and reward at a time."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._compiled = plays_blocks(agent)
        self._rounds = 0

    @property
    def rounds(self) -> int:
        """Rounds finished."""
        return int(self._agent.rounds) if self._compiled else self._rounds

    def feed(self, block: Block) -> Floats:
        if self._compiled:
            arms = self._agent.play(block.contexts, block.rewards)
        else:
            arms = self._one_by_one(block)
        chosen = np.arange(0, block.rewards.size, block.rewards.shape[1]) + arms
        return np.array(
            (block.rewards.take(chosen), block.regrets.take(chosen), block.uniform_regrets)
        )

    def _one_by_one(self, block: Block) -> Ints:
        act, learn, reward_of = self._agent.act, self._agent.learn, block.rewards.item
        arms, count = [], block.rewards.shape[1]
        for row, drawn in enumerate(checks.finite("contexts", block.contexts)):
            context = drawn.copy()
            arm = checked_arm(act(context), 0, count)
            learn(context, arm, _finite("the reward", reward_of(row, arm)))
            arms.append(arm)
            self._rounds += 1
        return np.array(arms)


class StepLoop:
    """Plays any Gymnasium environment, starting a new episode whenever one ends."""

    def __init__(self, env: Any, agent: Any, context: Any, job: Job) -> None:
        self._env, self._agent, self._job = env, agent, job
        self._context = np.array(context, np.float64)
        self._ended = False
        self.rounds = 0

    def play(self, most: int) -> Floats:
        env, agent, job = self._env, self._agent, self._job
        first, count = int(env.action_space.start), int(env.action_space.n)
        rows = []
        for _ in range(min(most, _MOST_STEPS)):
            context = self._next_episode() if self._ended else self._context
            arm = first + checked_arm(agent.act(context), first, count)
            following, reward, terminated, truncated, info = env.step(arm)
            row = [_finite("the reward", reward)]
            agent.learn(context, arm, row[0])
            for key in job.reported:
                row.append(_finite(key, info.get(key)))
            for key in job.info_keys:
                row.append(_finite(key, info[key]) if key in info else math.nan)
            rows.append(row)
            self._ended = terminated or truncated
            if not self._ended:  # a copy, since some environments reuse their buffer
                self._context = np.array(following, np.float64)
            self.rounds += 1
        return np.array(rows).T

    def _next_episode(self) -> Floats:
        if isinstance(self._env.unwrapped, BanditEnv):
            raise InputError("the episode ended before the horizon; another could repeat users")
        return np.array(self._env.reset()[0], np.float64)


def _finite(name: str, value: Any) -> float:
    try:
        if math.isfinite(value):
            return float(value)
    except TypeError:
        pass
    raise InputError(f"{name} is {checks.shown(value)}; it must be a finite number")
