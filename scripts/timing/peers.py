"""Rounds a second beside Vowpal Wabbit and river.

Our times include the environment. The peers get their inputs drawn and formatted beforehand.
"""

import random
from collections.abc import Callable

import gymnasium as gym
import numpy as np
import vowpalwabbit
from river import bandit
from stopwatch import ARMS, harness, heading, loop, machine, row, seconds

from dpbandit import BanditEnv
from dpbandit.core.environment import Block

DIMS = (50, 1000)
BUDGETS = [0.1, 0.2, 0.5, 1, 2, 4, 8, 16]


def environment(dim: int, horizon: int) -> BanditEnv:
    env = gym.make("dpbandit/Linear-v0", dim=dim, arms=ARMS, horizon=horizon).unwrapped
    assert isinstance(env, BanditEnv)
    env.reset(seed=0)
    return env


def blocks(dim: int, horizon: int, use: Callable[[Block], object]) -> None:
    env = environment(dim, horizon)
    while horizon:
        block = env.next_block()
        horizon -= len(block.rewards)
        use(block)


def stream(dim: int, horizon: int) -> tuple[list[list[float]], list[list[float]]]:
    drawn: list[Block] = []
    blocks(dim, horizon, drawn.append)
    contexts = np.concatenate([block.contexts for block in drawn])
    return contexts.tolist(), np.concatenate([block.rewards for block in drawn]).tolist()


def vowpal_wabbit(dim: int, horizon: int) -> float:
    contexts, rewards = stream(dim, horizon)
    texts = ["| " + " ".join(f"f{j}:{value:.4f}" for j, value in enumerate(x)) for x in contexts]
    arms, rng = range(ARMS), random.Random(0)

    def play() -> None:
        model = vowpalwabbit.Workspace(f"--cb_explore {ARMS} --epsilon 0.1 --quiet")
        for text, payoffs in zip(texts, rewards, strict=True):
            chances = model.predict(text)
            (arm,) = rng.choices(arms, chances)
            model.learn(f"{arm + 1}:{-payoffs[arm]:.4f}:{chances[arm]:.4f} {text}")

    return 1e6 * seconds(play) / horizon


def river_linucb(dim: int, horizon: int) -> float:
    contexts, rewards = stream(dim, horizon)
    features, arms = [dict(enumerate(x)) for x in contexts], list(range(ARMS))

    def play() -> None:
        policy = bandit.LinUCBDisjoint(seed=0)
        for context, payoffs in zip(features, rewards, strict=True):
            arm = policy.pull(arms, context=context)
            policy.update(arm, context, payoffs[arm])

    return 1e6 * seconds(play, 2) / horizon


def compare(dim: int) -> dict[str, tuple[float, float | None]]:
    """Each contender's microseconds a round, and its peer's."""
    long, short = (10**6, 10_000) if dim == 50 else (10**5, 1000)
    vw, river = vowpal_wabbit(dim, 2 * short), river_linucb(dim, short // 5)
    drawing = 1e6 * seconds(lambda: blocks(dim, long, id)) / long
    default, sweep = {"name": "dp-cfw"}, {"name": "dp-cfw", "epsilon": BUDGETS}
    return {
        "Vowpal Wabbit, epsilon-greedy": (vw, None),
        "`dp-cfw`, 20 runs of 10,000 rounds": (harness(default, 10_000, 20, dim=dim), vw),
        "`dp-cfw`, 8 budgets, 5 such runs each": (harness(sweep, 10_000, 5, dim=dim), vw),
        "`dp-cfw`, one long run": (harness(default, long, dim=dim), vw),
        "`dp-cfw`, plain loop": (loop("dp-cfw", 10**5, dim=dim), vw),
        "`dp-fw`, one long run": (harness({"name": "dp-fw"}, long // 2, dim=dim), vw),
        "`dp-hdb`, one long run": (harness({"name": "dp-hdb"}, long // 2, dim=dim), vw),
        "river, LinUCB": (river, None),
        "`linucb`, one run": (harness({"name": "linucb"}, 5 * short, dim=dim), river),
        "the environment alone": (drawing, None),
    }


if __name__ == "__main__":
    print(machine("numba", "vowpalwabbit", "river"))
    results = [compare(dim) for dim in DIMS]
    heading(
        "", *(f"d = {dim:,}: {what}" for dim in DIMS for what in ("µs a round", "times faster"))
    )
    for name in results[0]:
        pairs = [result[name] for result in results]
        row(name, *(cell for ours, peer in pairs for cell in (ours, peer / ours if peer else "")))
