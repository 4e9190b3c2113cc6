"""`dpbandit/Logistic-v0`."""

import numpy as np

from dpbandit.numerics.arrays import Floats

from .synthetic.bandit import SyntheticBandit


class LogisticBandit(SyntheticBandit):
    """A reward is 1 with probability sigmoid(prediction), else 0.

    It takes the options of `SyntheticBandit`.
    """

    link = "logistic"

    def declared_reward_bound(self, prediction_bound: float) -> float:
        return 1.0

    def draw_rewards(self, means: Floats) -> Floats:
        return (self.rng.random(means.shape) < means).astype(np.float64)
