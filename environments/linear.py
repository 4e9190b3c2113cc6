"""`dpbandit/Linear-v0`."""

from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.arrays import Floats
from dpbandit.jit import kernel

from .synthetic import SyntheticBandit


class LinearBandit(SyntheticBandit):
    """A reward is the linear prediction plus Gaussian noise.

    Args:
        noise: The noise's standard deviation.
        options: Those of `SyntheticBandit`.
    """

    link = "identity"

    def __init__(self, *, noise: float = 0.05, **options: Any) -> None:
        self.noise = checks.number("noise", noise, least=0)
        super().__init__(**options)

    def declared_reward_bound(self, prediction_bound: float) -> float:
        return prediction_bound + 3 * self.noise

    def draw_rewards(self, means: Floats, rng: np.random.Generator) -> Floats:
        return _with_noise(means, self.noise, rng)


@kernel
def _with_noise(means: Floats, noise: float, rng: np.random.Generator) -> Floats:
    """Numba draws a normal number in a third of NumPy's time."""
    rewards = np.empty_like(means)
    for i in range(len(means)):
        for arm in range(means.shape[1]):
            rewards[i, arm] = means[i, arm] + noise * rng.standard_normal()
    return rewards
