import random
import threading

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from dpbandit import BanditEnv, InputError, Problem, check_agent, check_environment
from dpbandit.privacy import GaussianSum, Privacy
from dpbandit.registry import registered_agents


@pytest.mark.parametrize("layout", ["per-arm", "shared"])
@pytest.mark.parametrize("name", sorted(registered_agents()))
def test_every_built_in_agent_keeps_the_contract(name, layout):
    check_agent(name, gym.make("dpbandit/Linear-v0", dim=6, arms=3, horizon=200, layout=layout))


@pytest.mark.parametrize("name", [name for name in gym.registry if name.startswith("dpbandit/")])
def test_every_built_in_environment_keeps_the_contract(name):
    if name == "dpbandit/Table-v0":
        check_environment(name, path=pd.DataFrame({"x": range(90), "y": [0, 1] * 45}), label="y")
    elif name == "dpbandit/Log-v0":
        log = pd.DataFrame({"a": [0, 1] * 300, "r": [0, 0, 1] * 200})
        for model in (False, True):
            check_environment(name, path=log, action="a", reward="r", propensity=0.5, model=model)
    else:
        check_environment(name)
        check_environment(name, horizon=7)


def test_the_shared_layout_keeps_the_contract():
    check_environment("dpbandit/Linear-v0", layout="shared")


def test_a_foreign_environment_passes_and_serves():
    check_environment("CartPole-v1")
    check_agent("uniform", gym.make("CartPole-v1"))


class Sound:
    def __init__(self, problem, *, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, context):
        return self.rng.integers(3)

    def learn(self, context, arm, reward):
        pass


def also_init(**attributes):
    def init(self, problem, *, seed):
        Sound.__init__(self, problem, seed=seed)
        vars(self).update(attributes)

    return init


CHARGE = GaussianSum.empty(1, 1).charge("sums", 0.25, range(200))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"__init__": lambda self, problem: None}, "seed"),
        ({"learn": None}, "no method learn"),
        ({"act": lambda self, context: 3}, "arm 3 does not exist"),
        ({"act": lambda self, context: 1.0}, "whole numbers"),
        ({"act": lambda self, context: context[0, 0]}, r"shape \(6,\).*IndexError.*line \d+"),
        ({"act": lambda self, context: random.randrange(3)}, "global state"),
        ({"learn": lambda self, context, arm, reward: context.fill(0)}, "caller's context"),
        ({"__init__": lambda s, problem, seed: Sound.__init__(s, 0, seed=seed or None)}, "0 is a"),
        ({"__init__": also_init(lock=threading.Lock())}, "pickling"),
        ({"__getstate__": lambda self: {"rng": np.random.default_rng(0)}}, "drops running state"),
        ({"estimate": np.zeros((6, 3))}, r"calls for \(3, 6\)"),
        ({"estimate": np.full((3, 6), np.nan)}, "not finite"),
        ({"privacy": 1.0}, "privacy needs"),
        ({"privacy": Privacy(1, 1e-5, "joint", (CHARGE, CHARGE))}, "share the budget"),
        (
            {
                "act": lambda self, context: 0,
                "learn": lambda self, context, arm, reward: [0][arm],
            },
            "any valid arm",
        ),
    ],
)
def test_an_agents_fault_is_named(members, message):
    check_agent(Sound)
    with pytest.raises(InputError, match=message):
        check_agent(type("Faulty", (Sound,), members))


class Plain(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (2,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.buffer = np.zeros(2)
        return self.observe(), {}

    def observe(self):
        return self.np_random.random(2)

    def outcome(self, arm):
        return 1.0, False, False, {"regret": float(arm)}

    def step(self, arm):
        return self.observe(), *self.outcome(arm)


class Blocks(BanditEnv):
    def __init__(self):
        super().__init__(Problem(dim=3, arms=2, horizon=50))

    def draw(self, n):
        contexts = self.rng.random((n, 3))
        return contexts, contexts[:, :2], contexts[:, 1:]


def with_info(info):
    return {"outcome": lambda self, arm: (1.0, False, False, info(arm))}


@pytest.mark.parametrize(
    ("base", "members", "message"),
    [
        (Plain, {"action_space": gym.spaces.Box(0, 1)}, "must be Discrete"),
        (Plain, {"reset": lambda self, seed: np.zeros(2)}, r"\(observation, info\)"),
        (Plain, {"reset": lambda self, seed: (self.observe(), {})}, r"super\(\).reset"),
        (Plain, {"outcome": lambda self, arm: (1.0, False, {})}, "terminated, truncated"),
        (Plain, {"outcome": lambda self, arm: (np.nan, False, False, {})}, "reward is nan"),
        (Plain, with_info(lambda arm: {"regret": -arm}), "never negative"),
        (Plain, with_info(lambda arm: {"regret": 1} if arm else {}), "some rounds only"),
        (Plain, {"observe": lambda self: np.zeros(3)}, r"declares \(2,\)"),
        (Plain, {"observe": lambda self: np.full(2, 5.0)}, "outside"),
        (Plain, {"observe": lambda self: np.full(2, random.random())}, "global state"),
        (Plain, {"observe": lambda self: self.np_random.random(out=self.buffer)}, "a copy"),
        (Blocks, {"__init__": lambda self: None}, r"super\(\).__init__"),
        (Blocks, {"draw": lambda self, n: np.zeros((3, n, 3))}, r"means of shape \(50, 3\)"),
        (Blocks, {"setup": lambda s, rng: setattr(s, "rng", np.random.default_rng())}, "self.rng"),
    ],
)
def test_an_environments_fault_is_named(base, members, message):
    check_environment(base)
    with pytest.raises(InputError, match=message):
        check_environment(type("Faulty", (base,), members))
