from typing import NamedTuple

import gymnasium as gym
import numpy as np

import dpbandit


class Episode(NamedTuple):
    agent: object
    env: object
    regrets: np.ndarray  # each round's
    uniform: float  # uniform play's regret in all


def play_episode(name, kind="Linear", setting=None, seed=0, **options):
    """A whole episode of a built-in agent, through the block loop."""
    env = gym.make(f"dpbandit/{kind}-v0", **(setting or {})).unwrapped
    env.reset(seed=seed)
    agent = dpbandit.make_agent(name, env, seed=seed, **options)
    regrets, uniform = [], 0.0
    while agent.rounds < env.problem.horizon:
        block = env.next_block()
        arms = agent.play(block.contexts, block.rewards)
        regrets.append(block.regrets[np.arange(len(arms)), arms])
        uniform += block.uniform_regrets.sum()
    return Episode(agent, env, np.concatenate(regrets), uniform)
