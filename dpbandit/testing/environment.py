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
from dpbandit.core.problem import problem_of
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
    arms = [problem.first_arm + t % problem.arms for t in range(min(problem.horizon, ROUNDS))]

    with global_state_kept("the environment", "self.rng" if blocks else "self.np_random"):
        history = [_reset(built, 0), *_steps(built, arms)]
    if [_reset(built, 0), *_steps(built, arms)] != history:
        raise InputError(
            "reset(seed=0) gave two different streams; "
            + (
                "draw from self.rng, count with self.rounds_drawn, and restart other state in setup"
                if blocks
                else "call super().reset(seed=seed), draw from self.np_random, and reset all state"
            )
        )
    if blocks:
        half = len(arms) // 2
        _reset(built, 0)
        _steps(built, arms[:half])
        if _steps(unpickled(built, "the environment"), arms[half:]) != history[half + 1 :]:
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


def _reset(env: Env, seed: int | None) -> list[Any]:
    with blamed("reset"):
        result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise InputError("reset must return (observation, info)")
    return _observed(env, result[0])


def _steps(env: Env, arms: list[int]) -> list[Any]:
    history: list[Any] = []
    reported, previous = set(), None
    for t, arm in enumerate(arms):
        with blamed(f"step, in round {t + 1},"):
            result = env.step(arm)
        if not (isinstance(result, tuple) and len(result) == 5 and isinstance(result[4], dict)):
            raise InputError("step must return (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, info = result
        if previous is not None and np.ravel(previous).tolist() != history[-1][0]:
            raise InputError("step overwrote the observation that it gave before; return a copy")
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
        history.append((_observed(env, observation), reward, regret))
        previous = observation
        if (terminated or truncated) and t + 1 < len(arms):
            history[-1] += (_reset(env, None),)
            previous = None
    return history


def _observed(env: Env, observation: Any) -> list[Any]:
    space: Any = env.observation_space
    if np.shape(observation) != space.shape:
        raise InputError(
            f"an observation has shape {np.shape(observation)}; its space declares {space.shape}"
        )
    values = np.asarray(observation, space.dtype)
    if not (np.isfinite(values) & (space.low <= values) & (values <= space.high)).all():
        raise InputError(f"an observation is not finite or lies outside {space}: {values}")
    return list(np.ravel(observation).tolist())
