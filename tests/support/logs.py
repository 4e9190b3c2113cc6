"""Synthetic logs whose every arm's reward is known, so that live play can be simulated too."""

import numpy as np
import pandas as pd

ARMS = ["r0", "r1", "r2"]
DECLARED = {"ranges": {"x0": [-1, 1], "x1": [-1, 1]}, "features": ["x0", "x1"], "link": "logistic"}


def means(x):
    return 1 / (1 + np.exp(-x @ [[2, -2, 0], [0, 0, 1.5]] - [0, 0.3, 0]))


def population(rows, seed, *, skewed=False):
    """A skewed logging policy prefers the arm that suits the context, which flatters its rows."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 2))
    rewards = (rng.random((rows, 3)) < means(x)).astype(int)
    chances = np.full((rows, 3), 1 / 3)
    if skewed:
        chances = np.where(means(x).argmax(1)[:, None] == np.arange(3), 0.7, 0.15)
    action = (chances.cumsum(1) > rng.random((rows, 1))).argmax(1)
    logged = np.arange(rows), action
    frame = pd.DataFrame(np.column_stack([x, rewards]), columns=["x0", "x1", *ARMS])
    return frame.assign(action=action, reward=rewards[logged], p=chances[logged])


def log_options(frame):
    """With everything declared, so that no row is public and every log has the same features."""
    ranges = DECLARED["ranges"] | {"reward": [0, 1]}
    roles = {"action": "action", "reward": "reward", "propensity": "p", "arms": [0, 1, 2]}
    return {"path": frame, **roles, **DECLARED, "ranges": ranges}


def live_options(horizon):
    ranges = DECLARED["ranges"] | {name: [0, 1] for name in ARMS}
    table = {"path": population(200_000, 10**6), "rewards": ARMS, "horizon": horizon}
    return {**table, **DECLARED, "ranges": ranges}
