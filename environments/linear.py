"""`dpbandit/Linear-v0`."""

from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.sampling import Sampler

from .synthetic.bandit import SyntheticBandit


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

    def setup(self, rng: np.random.Generator) -> None:
        super().setup(rng)
        self._noise_sampler = Sampler.seeded(self.rng)

    def draw_rewards(self, means: Floats) -> Floats:
        rewards = np.empty(means.shape)
        self._noise_sampler.normal(rewards, self.noise)
        rewards += means
        return rewards
