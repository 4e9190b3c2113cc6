"""`dpbandit/Poisson-v0`."""

import math

import numpy as np

from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats

from .synthetic.bandit import SyntheticBandit

_LARGEST_PREDICTION = 40  # NumPy draws Poisson counts with means up to about e^43


class PoissonBandit(SyntheticBandit):
    """A reward is a Poisson count with mean exp(prediction).

    It takes the options of `SyntheticBandit`.
    """

    link = "poisson"

    def declared_reward_bound(self, prediction_bound: float) -> float:
        if prediction_bound > _LARGEST_PREDICTION:
            raise InputError(
                f"norm and intercepts allow a mean of exp({prediction_bound:g}); "
                f"the limit is exp({_LARGEST_PREDICTION})"
            )
        mean = math.exp(prediction_bound)
        return mean + 3 * math.sqrt(mean)

    def draw_rewards(self, means: Floats) -> Floats:
        return self.rng.poisson(means).astype(np.float64)
