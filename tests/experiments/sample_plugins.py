"""Agents and environments as a user would write them."""

import os
import time
from pathlib import Path
from typing import ClassVar

import gymnasium as gym
import numpy as np

import dpbandit
from dpbandit.checks import require_memory
from dpbandit.privacy import Privacy


class Greedy:
    grid: ClassVar = {"rate": [0.0, 0.2]}

    def __init__(self, problem, *, seed, rate=0.2):
        self.estimate = np.zeros((problem.arms, problem.dim))
        self.first, self.rate, self.rounds = problem.first_arm, rate, 0
        self.seed, self.rng = seed, np.random.default_rng(seed)

    def act(self, context):
        scores = self.estimate @ context + 1e-9 * self.rng.random(len(self.estimate))
        return self.first + int(np.argmax(scores))

    def learn(self, context, arm, reward):
        row = self.estimate[arm - self.first]
        row += self.rate * (reward - row @ context) * context
        self.rounds += 1

    def measures(self):
        return {"work": 2.0 * self.rounds, "decay": 3 / np.sqrt(max(self.rounds, 1))}


class Noisy(Greedy):
    intake = "every round"

    def __init__(self, problem, *, seed, epsilon=1.0):
        super().__init__(problem, seed=seed)
        self.privacy = Privacy(epsilon, 1e-5)

    def learn(self, context, arm, reward):
        super().learn(context, arm, reward + self.rng.normal() / self.privacy.epsilon)


class Broken(Greedy):
    def act(self, context):
        if self.seed == 1 and self.rounds == 41:
            raise RuntimeError("out of ideas")
        return super().act(context)


class Fatal(Greedy):
    """Ends its process under seed 1: always, or once if given a place to note that."""

    def __init__(self, problem, *, seed, note=""):
        super().__init__(problem, seed=seed)
        self.note = note

    def act(self, context):
        if self.seed == 1 and not os.path.exists(self.note):
            if self.note:
                Path(self.note).touch()
            os._exit(1)
        return super().act(context)


class Waiting(Greedy):
    """Stalls under seed 2 for as long as a file named `hold` exists."""

    def act(self, context):
        while self.seed == 2 and os.path.exists("hold"):
            Path(f"stalled-{os.getpid()}").touch()
            time.sleep(0.02)
        return super().act(context)


class Huge(Greedy):
    def __init__(self, problem, *, seed):
        require_memory("Huge", 1e18 * (problem.dim > 10))
        super().__init__(problem, seed=seed)


class Careless:
    """Draws from the global generator."""

    def __init__(self, problem, *, seed):
        self.arms = problem.arms

    def act(self, context):
        return np.random.randint(self.arms)  # noqa: NPY002

    def learn(self, context, arm, reward):
        pass


class Signs(gym.Env):
    """Arm 4 pays 1 for a positive context and arm 3 for a negative one. It reuses its buffer."""

    observation_space = gym.spaces.Box(-1, 1, (1,), np.float64)
    action_space = gym.spaces.Discrete(2, start=3)

    def __init__(self, length=1, regret=False):
        self.length, self.regret, self.context = length, regret, np.zeros(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.context[0] = 0, self.np_random.uniform(-1, 1)
        return self.context, {}

    def step(self, action):
        assert self.steps < self.length
        reward = float(action == 3 + (self.context[0] > 0))
        self.steps, self.context[0] = self.steps + 1, self.np_random.uniform(-1, 1)
        info = {"steps": self.steps} | ({"regret": 1 - reward} if self.regret else {})
        return self.context, reward, self.steps == self.length, False, info


class Gaps(dpbandit.BanditEnv):
    """The arms' means are in a file: the one named, or `means.txt` beside this one."""

    def __init__(self, horizon=100, means=None):
        super().__init__(dpbandit.Problem(dim=1, arms=2, horizon=horizon))
        self.means = np.loadtxt(means or Path(__file__).with_name("means.txt"))

    def draw(self, n):
        means = np.tile(self.means, (n, 1))
        return np.ones((n, 1)), means, means + self.rng.normal(size=(n, 2))


def doubled(dim=10, horizon=100):
    env = gym.make("dpbandit/Linear-v0", dim=dim, horizon=horizon)
    return gym.wrappers.TransformReward(env, lambda reward: 2 * reward)
