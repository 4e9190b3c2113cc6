import itertools
import math

import numpy as np
import pytest

import dpbandit
from dpbandit.privacy import Budget, Ledger
from dpbandit.privacy.mechanisms import bisection, summary
from dpbandit.privacy.release import LISTENER


def summarised(values, seed=0):
    epoch = Ledger(Budget.over(10_000, 1.0, 1e-5)).book(summary.charges(range(len(values))))
    return summary.summarise(epoch, values, 0.25, np.random.default_rng(seed))


@pytest.mark.parametrize(("level", "spread"), [(-5, 0.2), (1e4, 3), (0, 1e-3)])
def test_both_summaries_find_a_level_and_a_spread_of_any_size(level, spread):
    rng = np.random.default_rng(0)
    central = summarised(rng.normal(level, spread, 600))
    local = bisection.summarise(
        bisection.charge_for(4, range(600)), rng.normal(level, spread, 600), 0.25, rng
    )
    for found in (central, local):
        assert found.level == pytest.approx(level, abs=spread / 2)
        assert found.spread == pytest.approx(spread, rel=0.5)
        assert found.reach == 0


def test_rare_values_are_reached_and_leave_a_spread():
    values = np.random.default_rng(0).choice([0, 1, -40], 800, p=[0.5, 0.44, 0.06])
    found = summarised(values)
    assert found.spread == pytest.approx(1, rel=0.2)
    assert 40 <= found.reach < 300


class Replay:
    """Records every choice's scores, and repeats the choices of the first run."""

    def __init__(self, choices):
        self.choices, self.losses = choices, []

    def release(self, charge, exact, randomise):
        if len(self.choices) == len(self.losses):
            self.choices.append(randomise(exact))
        self.losses.append(exact / charge.sensitivity)
        return self.choices[len(self.losses) - 1]


def test_one_user_moves_the_scores_by_the_charged_span_and_no_more():
    values, choices, runs = np.random.default_rng(0).integers(-3, 4, 301) * 1.0, [], []
    for value in (values[1], values[1] + 1e-3, 1e300, -1e300, 40, -2):
        runs.append(Replay(choices))
        token = LISTENER.set(runs[-1])
        summarised(np.r_[value, values[1:]])
        LISTENER.reset(token)
    spans = [
        [np.ptp(a - b) for a, b in zip(one.losses, other.losses, strict=True)]
        for one, other in itertools.combinations(runs, 2)
    ]
    assert np.max(spans, axis=0) == pytest.approx([1, 1, 1, 1])


def test_a_response_has_the_odds_of_its_epsilon():
    rng, charge = np.random.default_rng(0), bisection.charge_for(1, range(1))
    yes, no = (
        np.mean([bisection.respond(t, charge, rng) for _ in range(20_000)]) for t in (True, False)
    )
    assert math.log(yes / no) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("name", ["batch-fw", "fliphat", "dp-ucb", "ldp-sgd"])
def test_opening_users_pay_for_the_opening_and_enter_nothing_else(name):
    problem = dpbandit.Problem(dim=3, arms=2, horizon=3000, context_bound=50)
    rng = np.random.default_rng(0)
    contexts, rewards = rng.normal(30, 1, (3000, 3)), rng.normal(5, 1, (3000, 2))
    first, second = (dpbandit.make_agent(name, problem, seed=0, epsilon=2) for _ in range(2))
    first.play(contexts, rewards)
    opening = max(c.rounds.stop for c in first.privacy.mechanisms if "spread" in c.name)
    assert 1.94 < first.privacy.spent() <= 2 + 1e-12
    assert all(first.privacy.charges_on(t) for t in (0, opening - 1, opening))
    # Each user's summary reads one feature, so the others can only act through a leak.
    users = np.arange(opening)
    contexts[users, (users + 1) % 3] = -40
    second.play(contexts, rewards)
    assert first.estimate.any()
    np.testing.assert_array_equal(first.estimate, second.estimate)


def test_the_audit_passes_a_local_opening_and_catches_one_that_lies_too_rarely(monkeypatch):
    options = {"epsilon": 3, "horizon": 700, "dim": 2, "runs": 400}
    report = dpbandit.audit("ldp-sgd", **options)
    assert report.verdict == "passed"
    assert "level and spread" in str(report)
    monkeypatch.setattr(bisection, "_lean", lambda charge: 0.98)
    assert dpbandit.audit("ldp-sgd", **options).refuted
