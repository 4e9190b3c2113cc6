"""What the benchmark's parts share: our two ways to play, and the timing itself."""

import importlib.metadata
import platform
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym

import dpbandit

ARMS = 5


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall-clock time of several calls, which leaves out compiling."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def harness(agent: dict[str, Any], horizon: int, seeds: int = 1, **environment: Any) -> float:
    """Microseconds an agent's round of a whole `dpbandit.run` call, the environment included."""
    spec = {
        "horizon": horizon,
        "seeds": seeds,
        "environment": {"arms": ARMS, **environment},
        "agent": [agent],
    }
    runs = len(dpbandit.run(spec, jobs=1).runs)
    return 1e6 * seconds(lambda: dpbandit.run(spec, jobs=1)) / (horizon * runs)


def loop(name: str, horizon: int, **environment: Any) -> float:
    """Microseconds a round of the plain `act`, `step` and `learn` loop."""

    def play() -> None:
        env = gym.make("dpbandit/Linear-v0", arms=ARMS, horizon=horizon, **environment)
        agent = dpbandit.make_agent(name, env, seed=0)
        context, _ = env.reset(seed=0)
        for _ in range(horizon):
            arm = agent.act(context)
            following, reward, *_ = env.step(arm)
            agent.learn(context, arm, reward)
            context = following

    return 1e6 * seconds(play) / horizon


def machine(*packages: str) -> str:
    """The processor and the versions that a table was measured with."""
    import llvmlite.binding

    versions = [f"{name} {importlib.metadata.version(name)}" for name in packages]
    processor = f"{platform.machine()} ({llvmlite.binding.get_host_cpu_name()})"
    return f"Measured on {processor}; Python {platform.python_version()}, {', '.join(versions)}."


def row(*cells: object) -> None:
    """A line of a Markdown table."""
    texts = (
        f"{float(f'{cell:.3g}'):,g}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print("| " + " | ".join(texts) + " |", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---|" + "--:|" * (len(names) - 1))
