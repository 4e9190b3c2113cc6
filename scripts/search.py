"""Search for the constants of `optim.Tuning` that give `dp-cfw` the least regret.

It plays the scoreboard's rows, with the tables that the folders hold, and the problems in
search.toml, on seeds from 5,000. Each step tries two opposite random changes of the constants'
logarithms on one stream, and moves towards the better one (Spall 1992).
"""

import argparse
import dataclasses
import functools
import time
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

import dpbandit
from dpbandit.experiments.scoreboard.rows import rows
from dpbandit.optim import Tuning

FIRST_SEED = 5000
STREAM_FLOATS = 3e7  # kept for each problem
STEP, RATE = 0.3, 0.04


class Case(NamedTuple):
    weight: float
    environment: dict[str, Any]
    agent: dict[str, Any]
    best_known: float = np.inf


def cases(folders: list[str]) -> dict[str, Case]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    weights, found = listed.pop("weights"), {}
    for name, row in rows().items():
        if options := row.options(folders):
            found[name] = Case(weights.get(name, 1), options, {"delta": row.delta}, row.best_known)
    for name, case in listed.items():
        environment = {"id": "dpbandit/Linear-v0"} | case["environment"]
        found[name] = Case(case["weight"], environment, case.get("agent", {}))
    return found


class Player:
    """Plays one problem on a few streams, which it keeps."""

    def __init__(self, case: Case) -> None:
        self.case, self.mean = case, 0.0
        self._env: Any = gym.make(**case.environment).unwrapped
        problem = self._env.problem
        floats = problem.horizon * (problem.rows * problem.dim + 2 * problem.arms)
        self._streams = int(np.clip(STREAM_FLOATS / floats, 2, 60))

    @functools.cache  # noqa: B019 (a player lasts as long as the search)
    def _stream(self, seed: int) -> tuple[Any, ...]:
        self._env.reset(seed=seed)
        problem, blocks, rounds = self._env.problem, [], 0
        while rounds < problem.horizon:
            blocks.append([np.array(part) for part in self._env.next_block()[:3]])
            rounds += len(blocks[-1][0])
        return problem, *map(np.concatenate, zip(*blocks, strict=True))

    def regret(self, seed: int, tuning: dict[str, float]) -> float:
        problem, contexts, rewards, regrets = self._stream(FIRST_SEED + seed % self._streams)
        options = {"seed": FIRST_SEED + seed, "tuning": tuning} | self.case.agent
        agent: Any = dpbandit.make_agent("dp-cfw", problem, **options)
        return float(regrets[np.arange(len(regrets)), agent.play(contexts, rewards)].sum())


def search(players: dict[str, Player], minutes: float, free: list[str]) -> dict[str, float]:
    """The mean of the last third of the path. Shares move on the scale of their log odds."""
    start, rng = dataclasses.asdict(Tuning()), np.random.default_rng()
    shares = np.array([name in Tuning.SHARES for name in start])
    values = np.array(list(start.values()))
    point = np.log(values / (1 - shares * values))

    def tuning(logs: np.ndarray) -> dict[str, float]:
        odds = np.exp(logs)
        return dict(
            zip(start, np.where(shares, (odds / (1 + odds)).clip(0, 0.95), odds), strict=True)
        )

    listed, path, end = list(players.values()), [], time.time() + 60 * minutes
    weights = np.array([player.case.weight for player in listed])
    while time.time() < end:
        player, seed = (
            listed[rng.choice(len(listed), p=weights / weights.sum())],
            rng.integers(10**6),
        )
        step = (
            STEP * rng.choice([-1, 0, 1], len(point)) * np.array([name in free for name in start])
        )
        more, less = (player.regret(int(seed), tuning(point + side * step)) for side in (1, -1))
        player.mean += ((more + less) / 2 - player.mean) * (0.05 if player.mean else 1)
        urgency = 2 if player.mean > 1.2 * player.case.best_known else 1
        point = point - RATE * urgency * step * np.clip((more - less) / player.mean, -0.8, 0.8)
        path.append(point)
    return tuning(np.mean(path[2 * len(path) // 3 :], axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument(
        "--tables", nargs="*", default=[], help="folders of the scoreboard's tables"
    )
    parser.add_argument("--problems", nargs="*", help="play only these")
    parser.add_argument(
        "--constants", nargs="*", default=list(vars(Tuning())), help="move only these"
    )
    given = parser.parse_args()
    known = cases(given.tables)
    players = {name: Player(known[name]) for name in given.problems or known}
    with threadpool_limits(1):
        found = search(players, given.minutes, given.constants)
    print("regret:", {name: round(player.mean) for name, player in players.items()})
    for name in given.constants:
        print(f"{name} = {float(f'{found[name]:.2g}'):g}")
