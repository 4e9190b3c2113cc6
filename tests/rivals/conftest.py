import gymnasium as gym
import numpy as np
import pytest

import dpbandit


def _play(name, kind="Linear", setting=None, seed=0, **options):
    env = gym.make(f"dpbandit/{kind}-v0", **(setting or {})).unwrapped
    env.reset(seed=seed)
    agent = dpbandit.make_agent(name, env, seed=seed, **options)
    own = uniform = 0.0
    while agent.rounds < env.problem.horizon:
        block = env.next_block()
        arms = agent.play(block.contexts, block.rewards)
        own += block.regrets[np.arange(len(arms)), arms].sum()
        uniform += block.uniform_regrets.sum()
    return own, uniform


@pytest.fixture
def play():
    """One run's regret, and uniform play's."""
    return _play
