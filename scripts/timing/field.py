"""Microseconds a round for every agent, layout, link and geometry, and for the optimizers alone."""

import math
from typing import Any

import numpy as np
from stopwatch import harness, heading, loop, machine, row, seconds

from dpbandit import optim
from dpbandit.registry import registered_agents

ROUNDS = 20_000
CASES: dict[str, dict[str, Any]] = {
    "d = 7": {"dim": 7},
    "d = 70": {"dim": 70},
    "d = 300": {"dim": 300},
    "shared": {"dim": 70, "layout": "shared"},
    "logistic": {"dim": 70, "id": "dpbandit/Logistic-v0"},
    "Poisson": {"dim": 70, "id": "dpbandit/Poisson-v0"},
    "40 arms": {"dim": 70, "arms": 40},
}
ORDERS = (1, 1.1, 1.5, 2, 3, math.inf)


def every_agent() -> None:
    heading("agent", *CASES, "plain loop")
    for name in registered_agents():
        times = (harness({"name": name}, ROUNDS, **case) for case in CASES.values())
        row(f"`{name}`", *times, loop(name, ROUNDS, dim=70))


def every_geometry() -> None:
    heading("agent", "d", *(f"p = {p}" for p in ORDERS))
    for name in ("dp-cfw", "dp-fw", "dp-hdb", "batch-fw"):
        for dim in (70, 700):
            row(
                f"`{name}`",
                dim,
                *(harness({"name": name, "p": p}, ROUNDS, dim=dim) for p in ORDERS),
            )


def optimizer_times(maker: Any, dim: int) -> tuple[float, float]:
    features = np.random.default_rng(0).uniform(-1, 1, (ROUNDS, dim))
    targets = features[:, :5].mean(1)

    def singly() -> None:
        optimizer = maker(dim, ROUNDS)
        for sample in zip(features, targets, strict=True):
            optimizer.update(*sample)

    at_once = seconds(lambda: maker(dim, ROUNDS).update_many(features, targets))
    return 1e6 * seconds(singly) / ROUNDS, 1e6 * at_once / ROUNDS


def every_optimizer() -> None:
    dims = (70, 700)
    heading(
        "optimizer", *(f"d = {d}: `{call}`" for d in dims for call in ("update", "update_many"))
    )
    for maker in (optim.StreamingFrankWolfe, optim.SmoothedFrankWolfe, optim.CorrectiveFrankWolfe):
        row(f"`{maker.__name__}`", *(time for dim in dims for time in optimizer_times(maker, dim)))


if __name__ == "__main__":
    print(machine("numba"))
    every_agent()
    every_geometry()
    every_optimizer()
