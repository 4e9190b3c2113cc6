"""What late rewards, masks, returning users, tables, logs and reports cost, at two sizes."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from stopwatch import ARMS, heading, machine, row, seconds

import dpbandit

SIZES = (10_000, 100_000)
FEATURES = 20
WRITERS: dict[str, Callable[[pd.DataFrame, str], object]] = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "txt": lambda frame, path: frame.to_csv(path, index=False, sep=" "),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


class Plain:
    """The least that a plug-in can do, so that the harness's own loop is what is timed."""

    def __init__(self, problem: dpbandit.Problem, *, seed: int) -> None:
        pass

    def act(self, context: Any, mask: Any = None) -> int:
        return 0 if mask is None else int(mask.argmax())

    def learn(self, context: Any, arm: int, reward: float) -> None:
        pass


def people(rows: int) -> pd.DataFrame:
    """Numbers, a category, a label, and a logged decision."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, FEATURES)).round(3)).add_prefix("x")
    label, action = frame.to_numpy()[:, :ARMS].argmax(1), rng.integers(ARMS, size=rows)
    town = np.char.add("town", rng.integers(12, size=rows).astype(str))
    return frame.assign(town=town, label=label, action=action, reward=1 * (label == action))


def cases(size: int) -> dict[str, tuple[dict[str, Any], dict[str, Any]]]:
    """Each one's environment and feedback."""
    linear = {"id": "dpbandit/Linear-v0", "dim": FEATURES, "arms": ARMS, "horizon": size}
    table = {"id": "dpbandit/Table-v0", "path": people(size), "label": "label"}
    log = {"id": "dpbandit/Log-v0", "path": table["path"], "action": "action", "reward": "reward"}
    log |= {"propensity": 1 / ARMS, "drop": ["label"]}
    return {
        "synthetic": (linear, {}),
        "`delay = 500`": (linear, {"delay": 500}),
        "geometric delays, `batch = 100`": (
            linear,
            {"delay": 500, "distribution": "geometric", "batch": 100},
        ),
        "`availability = 0.7`": (linear | {"availability": 0.7}, {}),
        "`users`, a tenth of the rounds": (linear | {"users": size // 10}, {}),
        "a table": (table | {"drop": ["action", "reward"]}, {}),
        "a log": (log, {}),
        "a log's model": (log | {"model": True}, {}),
    }


def one_round_loop(id: str, **options: Any) -> None:
    env = gym.make(id, **options)
    agent = dpbandit.make_agent("dp-cfw", env, seed=0)
    (context, info), over = env.reset(seed=0), False
    while not over:
        arm, user = agent.act(context, info.get("action_mask")), info.get("user")
        following, reward, _, over, info = env.step(arm)
        if info.get("accepted", True):
            agent.learn(context, arm, reward, user)
        context = following


def play_times(size: int, environment: dict[str, Any], feedback: dict[str, Any]) -> list[object]:
    spec = {"seeds": 1, "environment": environment, "feedback": feedback}
    works = [
        lambda: dpbandit.run(spec | {"agent": "dp-cfw"}, jobs=1),
        lambda: dpbandit.run(spec | {"agent": Plain}, jobs=1),
    ]
    times: list[object] = [1e6 * seconds(work, 2) / size for work in works]
    return [
        *times,
        "" if feedback else 1e6 * seconds(lambda: one_round_loop(**environment), 2) / size,
    ]


def playing() -> None:
    ways = ("`dp-cfw`", "a plug-in", "own loop")
    heading("µs a row", *(f"{size:,}: {way}" for size in SIZES for way in ways))
    every = [cases(size) for size in SIZES]
    for name in every[0]:
        times = (play_times(size, *case[name]) for size, case in zip(SIZES, every, strict=True))
        row(name, *(time for part in times for time in part))


def load_time(kind: str, size: int) -> float:
    path = f"table-{size}.{kind}"
    WRITERS[kind](people(size), path)
    return seconds(lambda: gym.make("dpbandit/Table-v0", path=path, label="label"), 1)


def loading() -> None:
    heading("seconds to load", *(f"{size:,} rows" for size in SIZES))
    load_time("csv", 100)  # the imports
    for kind in WRITERS:
        row(f"`.{kind}`", *(load_time(kind, size) for size in SIZES))


def report_times(seeds: int) -> dict[str, float]:
    spec = {"horizon": 500, "seeds": seeds, "environment": {"dim": [10, 20]}}
    spec |= {"agent": [{"name": ["dp-cfw", "dp-fw"], "epsilon": [0.5, 1, 2]}, "uniform"]}
    dpbandit.run(spec, out := f"seeds-{seeds}", jobs=1)
    works: dict[str, Callable[[Any], object]] = {
        "`summary`": lambda results: results.summary,
        "`curves`": lambda results: results.curves,
        "`to_latex()`": lambda results: results.to_latex(),
        "`plot()`, saved": lambda results: results.plot().savefig("figure.png"),
    }
    return {name: seconds(lambda w=work: w(dpbandit.load(out)), 2) for name, work in works.items()}


def reporting() -> None:
    counts = (20, 200)
    heading("seconds, 14 cells", *(f"{seeds} seeds" for seeds in counts))
    times = [report_times(seeds) for seeds in counts]
    for name in times[0]:
        row(name, *(each[name] for each in times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print(machine("numba", "pandas", "pyarrow"))
        playing()
        loading()
        reporting()
