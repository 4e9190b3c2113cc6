import numpy as np
import pandas as pd
import pytest

from dpbandit.core.problem import MOMENTS


@pytest.fixture
def people():
    """A table with mixed units, gaps and categories, sorted by its label."""
    rng = np.random.default_rng(0)
    n = 200
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "income": rng.uniform(900, 90_000, n).round(2),
            "ratio": rng.normal(size=n).round(3),
            "city": rng.choice(["Zürich", "New York", "Oslo, NO"], n),
            "smoker": rng.random(n) < 0.4,
            "dose": np.sort(rng.choice(["high", "low", "mid"], n)),
        }
    )
    frame.loc[::4, "ratio"] = np.nan
    return frame


@pytest.fixture
def stream():
    """Everything that a table shows an agent, in a form that can be compared."""

    def read(env, seed=0):
        env.reset(seed=seed)
        block = env.next_block()
        moments = [np.asarray(getattr(env.problem, key)).tolist() for key in MOMENTS]
        return (
            (env.problem, moments),
            env.arm_names,
            block.contexts.tolist(),
            block.rewards.tolist(),
        )

    return read
