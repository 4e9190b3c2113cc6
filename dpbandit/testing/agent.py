"""The contract of an agent."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from dpbandit.checks import InputError
from dpbandit.core.environment import BanditEnv
from dpbandit.core.feedback.arrivals import Arrival, Reader
from dpbandit.core.loop import RoundLoop
from dpbandit.core.problem import Problem, problem_of
from dpbandit.privacy.accounting.ledger import require_within_claim
from dpbandit.registry import make_agent
from dpbandit.testing.common import ROUNDS, Env, blamed, global_state_kept, unpickled

Round = tuple[Arrival, int, float]  # with the arm played and its reward


def check_agent(agent: str | Callable[..., Any], env: Env | None = None, **options: Any) -> None:
    """Play an agent for up to 200 rounds, and raise `InputError` at the first broken promise.

    Args:
        agent: A class, or any name that `make_agent` takes.
        env: What it plays. By default a small `dpbandit/Linear-v0`, with a parameter for each arm.
        options: The agent's options.
    """
    if env is None:
        env = gym.make("dpbandit/Linear-v0", dim=6, arms=3, horizon=options.get("horizon", ROUNDS))
    if not isinstance(env.unwrapped, BanditEnv):
        options.setdefault("horizon", getattr(env.unwrapped, "horizon", ROUNDS))
    problem = problem_of(env, horizon=options.get("horizon"))
    rounds = min(problem.horizon, ROUNDS)

    def build(seed: int | None) -> Any:
        with blamed("building the agent as Mine(problem, seed=seed, **options)"):
            built = make_agent(agent, env, **{**options, "seed": seed})
        for method in ("act(context)", "learn(context, arm, reward)"):
            if not callable(getattr(built, method.partition("(")[0], None)):
                raise InputError(f"the agent has no method {method}")
        return built

    with global_state_kept("the agent", "np.random.default_rng(seed)"):
        first = build(0)
        history = _play(first, env, problem, rounds)
        _check_releases(first, problem)
        build(None)
    if not _replays(build(0), history, problem):
        raise InputError(
            "two agents with one seed chose different arms; draw from np.random.default_rng(seed), "
            "remember that 0 is a seed, and keep no state in the class or the module"
        )
    halfway = build(0)
    _replays(halfway, history[: rounds // 2], problem)
    if not _replays(unpickled(halfway, "the agent"), history[rounds // 2 :], problem):
        raise InputError(
            "a pickled agent went on differently; __getstate__ or __reduce__ drops running state"
        )
    pupil = RoundLoop(build(0))
    with blamed("learn, given an arm that act did not choose (it must take any valid arm),"):
        for t, ((context, mask, user), _, reward) in enumerate(history):
            pupil.act(context, mask, problem.first_arm, problem.arms)
            pupil.observe(context, problem.first_arm + t % problem.arms, reward, user)


def _play(agent: Any, env: Env, problem: Problem, rounds: int) -> list[Round]:
    history, loop = [], RoundLoop(agent)
    observation, info = env.reset(seed=0)
    reader = Reader(problem, info)
    for t in range(rounds):
        context, mask, user = arrival = reader.read(observation, info)
        given = context.copy()
        with blamed(f"act, in round {t + 1} on a context of shape {context.shape},"):
            arm = loop.act(given, mask, problem.first_arm, problem.arms)
        observation, reward, terminated, truncated, info = env.step(arm)
        with blamed(f"learn, in round {t + 1},"):
            loop.observe(given, arm, float(reward), user)
        if not np.array_equal(given, context):
            raise InputError("the agent changed the caller's context; write x = x / n, not x /= n")
        history.append((arrival, arm, float(reward)))
        if (terminated or truncated) and t + 1 < rounds:
            observation, info = env.reset()
    return history


def _replays(agent: Any, history: list[Round], problem: Problem) -> bool:
    loop = RoundLoop(agent)
    for (context, mask, user), arm, reward in history:
        given = context.copy()
        if loop.act(given, mask, problem.first_arm, problem.arms) != arm:
            return False
        loop.observe(given, arm, reward, user)
    return True


def _check_releases(agent: Any, problem: Problem) -> None:
    estimate, privacy = getattr(agent, "estimate", None), getattr(agent, "privacy", None)
    shape = (problem.dim,) if problem.shared else (problem.arms, problem.dim)
    if estimate is not None and np.shape(estimate) != shape:
        raise InputError(f"estimate has shape {np.shape(estimate)}; this problem calls for {shape}")
    if estimate is not None and not np.isfinite(estimate).all():
        raise InputError("estimate is not finite; look for a division by zero or a diverging step")
    if privacy is None:
        return
    if not all(hasattr(privacy, key) for key in ("epsilon", "delta", "model")):
        raise InputError("privacy needs epsilon, delta and model; use dpbandit.privacy.Privacy")
    require_within_claim(privacy)
