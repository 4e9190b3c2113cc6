"""Both loops choose what a loop written by hand chooses, with every kind of feedback."""

import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest

from dpbandit import BanditEnv, InputError, Problem, make_agent
from dpbandit.checks import option_names
from dpbandit.core.feedback.timeline import Feedback
from dpbandit.core.loop import CompiledLoop, RoundLoop, loop_for
from dpbandit.privacy import Privacy
from dpbandit.registry import agent_class, registered_agents

AGENTS = sorted(registered_agents())
ROUNDS = 600
TRAFFIC = {"availability": 0.6, "users": 250}


def stream(**options):
    env = gym.make("dpbandit/Linear-v0", dim=12, arms=3, horizon=ROUNDS, **options).unwrapped
    env.reset(seed=0)
    return env, env.next_block()


def build(name, env):
    private = "epsilon" in option_names(agent_class(name))
    options = {"epsilon": 30, "rounds_per_user": 2} if private else {}
    return make_agent(name, env, seed=0, **options)


def in_parts(loop, block):
    cuts = [0, 1, 8, 200, 333, len(block.rewards)]
    parts = [loop.play(block.part(*span)) for span in itertools.pairwise(cuts)]
    return np.concatenate(parts).tolist()


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("layout", ["per-arm", "shared"])
def test_delays_batches_masks_and_users_together(name, layout):
    env, block = stream(layout=layout, **TRAFFIC)
    agent, queue, arms = build(name, env), [], []
    context, info = env.reset(seed=0)
    for t in range(ROUNDS):
        arms.append(agent.act(context, info["action_mask"]))
        following, reward, _, _, later = env.step(arms[-1])
        queue.append((context, arms[-1], reward, info["user"]))
        context, info = following, later
        while (t + 1) % 40 == 0 and len(queue) > 7:
            agent.learn(*queue.pop(0))
    frozen = pickle.dumps(block)
    for kind in (CompiledLoop, RoundLoop):
        twin = build(name, env)
        assert in_parts(kind(twin, Feedback(7, 40)), block) == arms
        assert (twin.acts, twin.rounds) == (ROUNDS, agent.rounds)
        assert np.array_equal(twin.estimate, agent.estimate)
    assert pickle.dumps(block) == frozen
    assert block.masks[range(ROUNDS), arms].all()


@pytest.mark.parametrize("name", ["dp-cfw", "lints"])
@pytest.mark.parametrize("feedback", [Feedback(), Feedback(9, 4, "geometric")])
def test_a_replay_is_live_play_on_the_accepted_rows(name, feedback):
    env, block = stream(**TRAFFIC)
    log = block._replace(logged=np.random.default_rng(0).integers(-1, 3, ROUNDS))
    loops = [kind(build(name, env), feedback, 5) for kind in (CompiledLoop, RoundLoop)]
    arms, again = (np.array(in_parts(loop, log)) for loop in loops)
    accepted = arms >= 0
    assert arms.tolist() == again.tolist()
    assert (arms == log.logged)[accepted].all()
    assert loops[0].rounds == loops[1].rounds == accepted.sum() > 100
    live = type(block)(*(part[accepted] for part in block[:-2]))
    assert (
        CompiledLoop(build(name, env), feedback, 5).play(live).tolist() == arms[accepted].tolist()
    )


class Plain:
    def __init__(self):
        self.learned = []

    def act(self, context):
        return 1

    def learn(self, context, arm, reward):
        self.learned.append(reward)


def test_a_plain_plug_in_gets_late_rewards_and_every_round_of_a_user():
    _, block = stream(users=5)
    agent = Plain()
    loop_for(agent, Feedback(10)).play(block)
    assert agent.learned == block.rewards[:-10, 1].tolist()


def test_a_plug_in_that_claims_privacy_gets_each_user_once():
    _, block = stream(users=5)
    agent = Plain()
    agent.privacy = Privacy(1.0, 1e-5)
    loop_for(agent).play(block)
    firsts = np.sort(np.unique(block.users, return_index=True)[1])
    assert agent.learned == block.rewards[firsts, 1].tolist()


def test_a_plug_in_is_told_the_user_only_if_it_names_that_parameter():
    class Curious(Plain):
        def learn(self, context, arm, reward, user=None):
            self.learned.append(user)

    class Forwarding(Plain):
        def learn(self, *arguments, **keywords):
            super().learn(*arguments, **keywords)

    _, block = stream(users=5)
    curious, forwarding = Curious(), Forwarding()
    loop_for(curious).play(block)
    loop_for(forwarding).play(block)
    assert curious.learned == block.users.tolist()
    assert len(forwarding.learned) == ROUNDS


def test_a_plug_in_must_take_the_mask_and_obey_it():
    class Deaf(Plain):
        def act(self, context, mask=None):
            return 1

    _, block = stream(availability=0.5)
    with pytest.raises(InputError, match=r"Plain\.act takes no mask"):
        loop_for(Plain()).play(block)
    with pytest.raises(InputError, match="arm 1 is not on offer"):
        loop_for(Deaf()).play(block)


@pytest.mark.parametrize("kind", [CompiledLoop, RoundLoop])
def test_a_bad_reward_stops_a_batched_run_at_its_round(kind):
    env, block = stream()
    block.rewards[77] = np.nan
    loop = kind(build("dp-cfw", env), Feedback(batch=50))
    with pytest.raises(InputError, match="the reward is nan"):
        loop.play(block)
    assert loop.rounds == 77


class Given(BanditEnv):
    """Three arms whose means are 0, 1 and 3."""

    def __init__(self, details, horizon=2):
        super().__init__(Problem(dim=1, arms=3, horizon=horizon))
        self.details = details

    def draw(self, n):
        means = np.tile([0.0, 1.0, 3.0], (n, 1))
        return np.ones((n, 1)), means, means, self.details(n)


def test_regret_and_uniform_play_count_only_the_arms_on_offer():
    env = Given(lambda n: {"action_mask": [[1, 1, 0], [1, 0, 1]], "user": ["ann", "bo"]})
    _, info = env.reset(seed=0)
    assert (info["action_mask"].tolist(), info["user"]) == ([1, 1, 0], "ann")
    assert env.action_space.sample(mask=info["action_mask"]) in (0, 1)
    with pytest.raises(InputError, match="arm 2 is not on offer"):
        env.step(2)
    info = env.step(0)[4]
    assert (info["regret"], info["uniform_regret"], info["user"]) == (1, 0.5, "bo")
    info = env.step(0)[4]
    assert (info["regret"], info["uniform_regret"]) == (3, 1.5)


@pytest.mark.parametrize(
    ("details", "message"),
    [
        (lambda n: {"action_mask": np.zeros((n, 3))}, "allows no arm"),
        (lambda n: {"user": ["ann"] * (n - 1) + [np.nan]}, "identifies nobody"),
        (lambda n: {"users": range(n)}, "the nearest is 'user'"),
        (lambda n: {"user": range(n)} if n > 1 else {}, "'user' in some calls only"),
    ],
)
def test_bad_details_of_a_draw_are_refused(details, message):
    env = Given(details, horizon=4097)
    with pytest.raises(InputError, match=message):  # noqa: PT012
        env.reset(seed=0)
        env.next_block()


def test_a_block_without_users_cannot_free_the_rounds_that_are_held():
    env, block = stream(users=1)
    loop = CompiledLoop(make_agent("dp-cfw", env, seed=0), Feedback(delay=50))
    loop.play(block.part(0, 50))
    with pytest.raises(InputError, match="names its users"):
        loop.play(block.part(50, 100)._replace(users=None))
