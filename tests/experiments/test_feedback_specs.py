"""Late rewards, masks, users and other observation spaces, from a spec to its summary."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import dpbandit
from dpbandit import InputError


def run(**spec):
    return dpbandit.run({"seeds": 2, "horizon": 1500} | spec, jobs=1, progress=False)


class Plain:
    def __init__(self, problem, *, seed, batch=1):
        self.shape = problem.context_shape

    def act(self, context):
        assert context.shape == self.shape
        return 0

    def learn(self, context, arm, reward):
        pass


class Shop(gym.Env):
    """The arm of the customer's segment pays 1. One other arm is sold out."""

    action_space = spaces.Discrete(3, start=1)

    def __init__(self, space="dict", forgetful=False):
        segments, age = spaces.Discrete(3, start=5), spaces.Box(0, 1, (2,), np.float32)
        self.observation_space = (
            spaces.Dict(segment=segments, age=age) if space == "dict" else segments
        )
        self.forgetful = forgetful

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.arrive()

    def arrive(self):
        self.segment, shift, user = self.np_random.integers([3, 2, 400]).tolist()
        self.mask = (np.arange(3) != (self.segment + 1 + shift) % 3).astype(np.int8)
        seen = 5 + self.segment
        if isinstance(self.observation_space, spaces.Dict):
            seen = {"segment": seen, "age": self.np_random.random(2)}
        return seen, {"action_mask": self.mask, "user": f"user {user}"}

    def step(self, arm):
        assert self.mask[arm - 1]
        reward = float(arm - 1 == self.segment)
        seen, info = self.arrive()
        if self.forgetful:
            del info["user"]
        return seen, reward, False, False, info | {"regret": 1 - reward}


def test_feedback_sweeps_and_a_batch_past_the_horizon_teaches_nothing():
    results = run(feedback={"batch": [1, 300, 2000], "delay": 3}, agent=["linucb", "uniform"])
    regrets = results.summary.pivot(index="batch", columns="agent", values="regret_mean")
    assert regrets.linucb[1] < regrets.linucb[300] < regrets.linucb[2000] == regrets.uniform[2000]
    assert sorted(results.differences.batch) == [1, 300, 2000]


def test_a_setting_has_its_own_feedback_and_an_agent_its_own_batch():
    settings = [{}, {"feedback": {"batch": 9}}]
    summary = run(horizon=20, setting=settings, agent=[{"name": Plain, "batch": [2, 3]}]).summary
    assert summary[["batch", "agent_batch"]].to_numpy().tolist() == [[1, 2], [1, 3], [9, 2], [9, 3]]


def test_stepping_gives_the_compiled_loops_numbers():
    options = {"availability": 0.7, "users": 900, "arms": 3, "horizon": 1500}
    spec = {
        "feedback": {"delay": 20, "batch": 7, "distribution": "uniform"},
        "agent": [{"name": "dp-cfw", "epsilon": 20, "rounds_per_user": 2}],
    }

    def wrapped():
        return gym.Wrapper(gym.make("dpbandit/Linear-v0", **options))

    blocks = run(environment={key: options[key] for key in options if key != "horizon"}, **spec)
    steps = run(environment={"id": wrapped}, **spec)
    assert blocks.runs.regret.tolist() == steps.runs.regret.tolist()


@pytest.mark.parametrize("space", ["dict", "discrete"])
def test_a_foreign_environment_with_masks_users_and_no_box(space):
    dpbandit.check_environment(Shop, space=space)
    dpbandit.check_agent("linucb", Shop(space))
    agents = ["linucb", {"name": "dp-ucb", "epsilon": 50, "rounds_per_user": 2, "link": "logistic"}]
    results = run(environment={"id": Shop, "space": space}, agent=agents)
    summary = results.summary
    assert summary.uniform_regret[0] == pytest.approx(750, rel=0.06)
    assert (summary.regret_mean < 100).all()
    assert summary.unit.tolist() == ["", "user"]
    assert "per user" in repr(results)


def test_an_agent_takes_raw_observations():
    env = Shop()
    agent, seen = dpbandit.make_agent("linucb", env, horizon=9, seed=0), env.reset(seed=0)[0]
    agent.learn(seen, 2, 1.0)
    assert agent.scores(seen)[1] == pytest.approx(1, abs=0.01)
    assert np.array_equal(
        agent.scores(seen), agent.scores(spaces.flatten(env.observation_space, seen))
    )
    assert agent.act_many([seen, seen], [[0, 0, 1], [1, 0, 0]]).tolist() == [3, 1]
    with pytest.raises(InputError, match="is not one of Dict"):
        agent.act(seen | {"segment": 4})


def test_without_users_the_guarantee_is_for_a_round():
    results = run(horizon=20, agent=["dp-cfw"])
    assert results.summary.unit.tolist() == ["round"]
    assert "per user" not in repr(results)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"feedback": {"delay": [0, -1]}}, "delay = -1 is out of range"),
        ({"feedback": {"batch": []}}, "sweeps over nothing"),
        ({"feedback": {"batch": 1e10}, "horizon": 1e10}, "rounds that wait .* would need"),
        ({"feedback": {"dealy": 1}}, "the nearest is 'delay'"),
        ({"environment": {"availability": 0.5}}, "agent 'Plain'.* takes no mask"),
        ({"environment": {"id": Shop, "forgetful": True}}, r'info\["user"\] comes with some'),
    ],
)
def test_bad_specs_are_refused_before_any_work(tmp_path, spec, message):
    with pytest.raises(InputError, match=message):
        dpbandit.run({"horizon": 9, "agent": [Plain]} | spec, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_synthetic_options_leave_the_stream_as_it_was():
    blocks = []
    for options in ({}, {"availability": 0.3, "users": 50}):
        env = gym.make("dpbandit/Logistic-v0", arms=4, dim=6, **options).unwrapped
        env.reset(seed=0)
        blocks.append(env.next_block())
    plain, busy = blocks
    assert np.array_equal(plain.contexts, busy.contexts)
    assert np.array_equal(plain.rewards, busy.rewards)
    assert busy.masks.mean(0) == pytest.approx(0.3 + 0.7**4 / 4, abs=0.025)
    assert set(busy.users) == set(range(50))
