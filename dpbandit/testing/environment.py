"""The contract of an environment."""

import math
import numbers
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
import numpy as np

from dpbandit.checks import InputError, shown
from dpbandit.core.environment import BanditEnv
from dpbandit.core.feedback.arrivals import Observed, Reader
from dpbandit.core.observations import as_box
from dpbandit.core.problem import Problem, problem_of
from dpbandit.experiments.spec.factories import environment_factory
from dpbandit.testing.common import ROUNDS, Env, blamed, global_state_kept, unpickled


def check_environment(env: Env | str | Callable[..., Env], **options: Any) -> None:
    """Play up to 200 rounds, and raise `InputError` at the first broken promise.

    Args:
        env: An environment, or anything that a spec takes as an environment's `id`.
        options: What to build it with, unless it is built already.
    """
    with blamed("building the environment"):
        built = _environment(env, options)
    blocks = isinstance(built.unwrapped, BanditEnv)
    problem = problem_of(built, horizon=None if blocks else ROUNDS)
    rounds = min(problem.horizon, ROUNDS)

    with global_state_kept("the environment", "self.rng" if blocks else "self.np_random"):
        history = _Walk(built, problem).on(rounds).history
    if _Walk(built, problem).on(rounds).history != history:
        raise InputError(
            "reset(seed=0) gave two different streams; "
            + (
                "draw from self.rng, count with self.rounds_drawn, and restart other state in setup"
                if blocks
                else "call super().reset(seed=seed), draw from self.np_random, and reset all state"
            )
        )
    if blocks:
        walk = _Walk(built, problem).on(rounds // 2)
        walk.env = unpickled(built, "the environment")
        if walk.on(rounds).history != history:
            raise InputError("a pickled environment went on differently; it drops running state")


def _environment(env: Any, options: dict[str, Any]) -> Env:
    if not isinstance(env, gym.Env):
        env = environment_factory(env, Path.cwd()).environment(options)
    if not (hasattr(env, "observation_space") and hasattr(env, "action_space")):
        raise InputError(
            "it has no observation_space or action_space; "
            "a BanditEnv gets both from super().__init__(problem)"
        )
    return cast(Env, env)


class _Walk:
    """Resets an environment with seed 0, and plays the arms on offer in turn."""

    def __init__(self, env: Env, problem: Problem) -> None:
        self.env, self._problem, self._round = env, problem, 0
        self._given: list[Any] = []  # the last step's observation, if its episode goes on
        observation, info = self._reset(0)
        self._reader = Reader(problem, info)
        self.history: list[Any] = [self._read(observation, info)]

    def on(self, rounds: int) -> "_Walk":
        """Play until that many rounds have been played."""
        reported, ended = set(), False
        while self._round < rounds:
            if ended:
                self.history.append(self._read(*self._reset(None)))
            observation, reward, ended, info = self._step()
            regret = info.get("regret", 0.0)
            for name, value in (("the reward", reward), ('info["regret"]', regret)):
                if not (isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)):
                    raise InputError(f"{name} is {shown(value)}; it must be one finite number")
            if regret < -1e-9:
                raise InputError(
                    f'info["regret"] is {regret:.3g}; it is the best mean reward less the played '
                    "arm's mean, without noise, and so never negative"
                )
            reported.add("regret" in info)
            if len(reported) > 1:
                raise InputError('info has "regret" in some rounds only; give it in all or in none')
            following = self._values(observation) if ended else self._read(observation, info)
            self.history.append((following, reward, regret))
        return self

    def _reset(self, seed: int | None) -> Observed:
        with blamed("reset"):
            result = self.env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise InputError("reset must return (observation, info)")
        return result

    def _step(self) -> tuple[Any, Any, bool, dict[str, Any]]:
        arm = self._problem.first_arm + self._offered[self._round % len(self._offered)]
        before = [self._values(given) for given in self._given]
        self._round += 1
        with blamed(f"step, in round {self._round},"):
            result = self.env.step(arm)
        if not (isinstance(result, tuple) and len(result) == 5 and isinstance(result[4], dict)):
            raise InputError("step must return (observation, reward, terminated, truncated, info)")
        if [self._problem.context(given).ravel().tolist() for given in self._given] != before:
            raise InputError("step overwrote the observation that it gave before; return a copy")
        observation, reward, terminated, truncated, info = result
        self._given = [] if terminated or truncated else [observation]
        return observation, reward, terminated or truncated, info

    def _read(self, observation: Any, info: dict[str, Any]) -> tuple[Any, ...]:
        values = self._values(observation)
        _, mask, user = self._reader.read(observation, info)
        self._offered = [arm for arm in range(self._problem.arms) if mask is None or mask[arm]]
        return values, self._offered, user

    def _values(self, observation: Any) -> list[float]:
        space = as_box(self.env.observation_space)
        if self._problem.space is None and not hasattr(observation, "toarray"):
            shape = np.shape(observation)
            if shape != space.shape:
                raise InputError(
                    f"an observation has shape {shape}; its space declares {space.shape}"
                )
        context = self._problem.context(observation)
        values = context.astype(space.dtype) if np.isfinite(context).all() else context
        if not (np.isfinite(values) & (space.low <= values) & (values <= space.high)).all():
            raise InputError(f"an observation is not finite or lies outside {space}: {values}")
        return list(context.ravel().tolist())
