"""`dpbandit/Linear-v0`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.sampling import Sampler

from .synthetic.bandit import SyntheticBandit, for_each_arm
from .synthetic.noise import STANDARD


class LinearBandit(SyntheticBandit):
    """A reward is the linear prediction plus noise of mean 0.

    Args:
        noise: The noise's standard deviation: one number for all arms, or one for each.
        noise_shape: "normal"; the skewed "exponential" and "lognormal"; the heavy-tailed "student"
            (3 degrees of freedom); "rare-gain" or "rare-loss" (a jump in 1 round of 50); or
            "signs", for rewards of plus or minus 1, whose means must lie between those.
        options: Those of `SyntheticBandit`.
    """

    link = "identity"

    def __init__(
        self, *, noise: float | Sequence[float] = 0.05, noise_shape: str = "normal", **options: Any
    ) -> None:
        deviations = np.ravel(np.array(noise, object))
        self.noise = np.array([checks.number("noise", each, least=0) for each in deviations])
        self._shape = checks.choice("noise_shape", noise_shape, ("normal", "signs", *STANDARD))
        super().__init__(**options)
        for_each_arm("noise", noise, self.problem.arms)

    def declared_reward_bound(self, prediction_bound: float) -> float:
        return 1.0 if self._shape == "signs" else prediction_bound + 3 * self.noise.max(initial=0)

    def setup(self, rng: np.random.Generator) -> None:
        super().setup(rng)
        self._noise_sampler = Sampler.seeded(self.rng)

    def draw_rewards(self, means: Floats) -> Floats:
        if self._shape == "signs":
            if (largest := np.abs(means).max()) > 1 + 1e-9:
                raise InputError(
                    f'noise_shape = "signs" needs mean rewards from -1 to 1, and one has size '
                    f"{largest:g}; lower norm or intercepts"
                )
            return np.where(self.rng.uniform(-1, 1, means.shape) < means, 1.0, -1.0)
        if self._shape == "normal":
            rewards = np.empty(means.shape)
            self._noise_sampler.normal(rewards)
        else:
            rewards = STANDARD[self._shape](self.rng, means.shape)
        rewards *= self.noise
        rewards += means
        return rewards
