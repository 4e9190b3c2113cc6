"""A budget covers `rounds_per_user` rounds together, wherever they fall, and is not wasted."""

import itertools
import math

import numpy as np
import pytest
from scipy import linalg
from support.reference_accountant import attained_epsilon

from dpbandit import InputError, Problem
from dpbandit.checks import option_names
from dpbandit.privacy import Budget, Charge, Ledger, Privacy, VertexChoice
from dpbandit.privacy.accounting.composition import composed_epsilon
from dpbandit.privacy.mechanisms.toeplitz import Toeplitz
from dpbandit.privacy.mechanisms.tree import Tree
from dpbandit.registry import agent_class, registered_agents

PRIVATE = [name for name in registered_agents() if "epsilon" in option_names(agent_class(name))]


@pytest.mark.parametrize("name", sorted(PRIVATE))
def test_every_private_agent_spends_its_budget_on_the_group(name):
    agent = agent_class(name)(
        Problem(dim=20, arms=2, horizon=6000), seed=0, epsilon=4, rounds_per_user=3
    )
    rows = np.random.default_rng(0).uniform(-1, 1, (3000, 20))
    agent.play(rows, rows[:, :2])
    privacy = agent.privacy
    assert privacy.rounds_per_user == 3
    assert 3.8 < privacy.spent() <= 4 + 1e-9
    alone = Privacy(4, privacy.delta, privacy.model, privacy.mechanisms)
    assert alone.spent() <= 4 / 3 + 1e-9


def test_rounds_spread_over_unlike_epochs_cost_no_more_than_in_one():
    ledger = Ledger(Budget(2, 1e-5, rounds_per_user=3))
    epochs = []
    for start, (picks, mu) in enumerate([(1, 0.1), (3, 0.7), (1, 3.0)]):
        rounds = range(start, start + 1)
        pick, fit = ledger.book(
            [Charge.gumbel("pick", 4, 1, rounds, picks), Charge.gaussian("fit", 2, mu, rounds)]
        ).charges
        epochs.append((picks, pick.sensitivity / pick.scale, fit.sensitivity / fit.scale))
    attained = []
    for places in itertools.combinations_with_replacement(range(3), 3):
        steps = []
        for count, (picks, size, mu) in zip(np.bincount(places), epochs, strict=False):
            steps += ([("gumbel", count * size)] * picks + [("gaussian", count * mu)]) * bool(count)
        assert composed_epsilon(tuple(steps), 1e-5) <= 2 + 1e-6
        mu = math.hypot(*(size for kind, size in steps if kind == "gaussian"))
        attained.append(attained_epsilon(mu, [s for kind, s in steps if kind == "gumbel"], 1e-5))
    assert 1.9 < max(attained) <= 2


def worst_cost(matrix, group):
    """The largest squared norm of a sum of that many columns, over group^2."""
    places = itertools.combinations(range(matrix.shape[1]), min(group, matrix.shape[1]))
    return max(np.sum(matrix[:, columns].sum(axis=1) ** 2) for columns in places) / group**2


@pytest.mark.parametrize(("horizon", "group"), [(16, 1), (16, 3), (13, 4), (8, 5), (2, 3)])
def test_continual_mechanisms_pay_for_the_worst_places(horizon, group):
    t = np.arange(horizon)
    nodes = [t >> level == i for level in range(horizon.bit_length()) for i in range(horizon)]
    assert Tree(horizon, group).uses == pytest.approx(worst_cost(np.array(nodes), group))

    for lag in (1, 2):
        blt = Toeplitz.square_root(horizon, lag, group)
        column = np.r_[1, (blt.weights * blt.decays ** t[:-1, None]).sum(axis=1)]
        assert blt.uses == pytest.approx(worst_cost(np.tril(linalg.toeplitz(column)), group))

    budget, rng = Budget(1, 1e-5, group), np.random.default_rng(0)
    uses = VertexChoice(1, 2, horizon, clip=1, budget=budget, rng=rng).charge("").uses
    exact = worst_cost(np.tri(horizon) / np.sqrt(t + 2)[:, None], group)
    assert exact <= uses <= 1.3 * exact


@pytest.mark.parametrize("rounds", [0, 1.5, "all"])
def test_rounds_per_user_is_a_positive_whole_number(rounds):
    with pytest.raises(InputError, match="rounds_per_user = "):
        Budget.over(100, rounds_per_user=rounds)
