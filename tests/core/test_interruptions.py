"""Going on after Ctrl-C could freeze the noise or count users twice, so it is refused."""

import pickle

import numpy as np
import pytest

from dpbandit import InputError, Problem, optim
from dpbandit.privacy import Budget, RunningSum, VertexChoice
from dpbandit.registry import agent_class

ROUNDS = 3000
ROWS = np.random.default_rng(0).uniform(-1, 1, (ROUNDS, 12))


def interrupt(monkeypatch, owner, name, call):
    """A signal that comes during compiled code is raised as that code returns."""
    method = getattr(owner, name)

    def interrupted(*arguments):
        method(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, interrupted)
        with pytest.raises(KeyboardInterrupt):
            call()


def assert_refused(*calls):
    for call in calls:
        with pytest.raises(InputError, match="interrupted"):
            call()


@pytest.mark.parametrize("name", ["dp-cfw", "dp-fw", "dp-hdb", "dp-ucb", "ldp-sgd", "batch-fw"])
@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("pausing", [False, True])
def test_an_agent(monkeypatch, name, blocks, pausing):
    agent = agent_class(name)(Problem(dim=12, arms=2, horizon=2 * ROUNDS), seed=0)
    agent.learn(ROWS[0], 0, 0.0)

    def learn():
        for row in ROWS:
            agent.learn(row, 0, row[0])

    def play():
        agent.play(ROWS, ROWS[:, :2])

    place = "on_pause" if pausing else "_play" if blocks else "_learn"
    interrupt(monkeypatch, agent, place, play if blocks else learn)
    assert_refused(learn, play, lambda: pickle.loads(pickle.dumps(agent)).learn(ROWS[0], 0, 0.0))


@pytest.mark.parametrize("place", ["on_pause", "_compiled"])
@pytest.mark.parametrize(
    ("maker", "options"),
    [
        (optim.CorrectiveFrankWolfe, {}),
        (optim.SmoothedFrankWolfe, {}),
        (optim.StreamingFrankWolfe, {"gradient": lambda w, x, y: (w @ x - y) * x}),
    ],
)
def test_an_optimizer(monkeypatch, maker, options, place):
    optimizer = maker(12, 2 * ROUNDS, seed=0, **options)

    def update():
        for row in ROWS:
            optimizer.update(row, row[0])

    interrupt(monkeypatch, optimizer, place, update)
    assert_refused(update)


@pytest.mark.parametrize("maker", [RunningSum, VertexChoice])
def test_a_mechanism(monkeypatch, maker):
    sums = maker(1, 12, 10, clip=1, budget=Budget(1, 1e-6), rng=np.random.default_rng(0))
    interrupt(monkeypatch, sums, "_fill", lambda: sums.add(0, ROWS[0]))
    assert_refused(lambda: sums.add(0, ROWS[0]))
