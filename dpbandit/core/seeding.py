"""Random generators keyed by role, so that one seed gives each part its own stream."""

import numpy as np

from dpbandit import checks

Seed = int | np.integer | None


def generator(seed: Seed, role: str) -> np.random.Generator:
    """The stream of `role` under `seed`. No seed means fresh entropy."""
    entropy = None if seed is None else checks.integer("seed", seed)
    sequence = np.random.SeedSequence(entropy, spawn_key=tuple(role.encode()))
    return np.random.Generator(np.random.SFC64(sequence))
