"""Plug-ins that are built on the package's mechanisms."""

import pytest
from support.planted import Adaptive, OnOurChoice, OnOurRunningSum, OnOurSums

import dpbandit
from dpbandit import InputError
from dpbandit.privacy import Budget, Privacy


def audit(agent, **options):
    small = {"dim": 4, "arms": 2, "layout": "per-arm", "link": "identity", "horizon": 40}
    return dpbandit.audit(agent, runs=400, **small | options)


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        (OnOurSums, {}),
        (OnOurSums, {"ledger": False}),
        (OnOurRunningSum, {}),
        (OnOurChoice, {"horizon": 8}),
        (Adaptive, {}),
        (Adaptive, {"rounds_per_user": 3}),
    ],
)
def test_an_honest_plug_in_passes_with_every_mechanism_moved_in_full(agent, options):
    report = audit(agent, **options)
    assert (report.verdict, report.tests, report.unexplained) == ("passed", 0, ""), report
    assert [check.move for check in report.mechanisms] == pytest.approx(
        [1] * len(report.mechanisms)
    )
    assert all(0 < check.resolution < 0.1 for check in report.mechanisms)
    assert "Could be missed" in str(report)


@pytest.mark.parametrize(
    ("agent", "leak", "fault"),
    [
        (OnOurSums, "less noise", "80% of the noise in its line"),
        (OnOurSums, "a ledger above the claim", "spend epsilon = 1.38"),
        (OnOurSums, "a user added twice", "2 times its sensitivity"),
        (OnOurSums, "sums that are not emptied", "times what its line in the ledger covers"),
        (OnOurSums, "an unpaid count", "the intercept after round"),
        (OnOurSums, "an unpaid noisy count", "times what its line in the ledger covers"),
        (OnOurSums, "an epoch that ends on data", "the schedule changes"),
        (OnOurSums, "a rare alarm", "when all users are silent"),
        (OnOurSums, "masks counted", "with late rewards and masks"),
        (OnOurSums, "a scale learned while acting", "'gaussian releases' moves by"),
        (OnOurSums, "a fixed seed", "the same noise twice"),
        (OnOurSums, "the same noise each time", "the same noise twice"),
        (OnOurRunningSum, "the noiseless sign", "the estimate after round"),
        (OnOurRunningSum, "momentum before the sum", "'sums' moves by 2 times"),
        (OnOurChoice, "less noise", "'gumbel releases' moves by 1.25 times"),
        (OnOurChoice, "a second pick", "'gumbel releases' moves by"),
        (OnOurChoice, "another order", "in the order of release"),
        (Adaptive, "a slower decay", "'fit' moves by"),
        (Adaptive, "votes carried twice", "'pick' moves by"),
        (Adaptive, "a length from the exact sum", "not paid for"),
        (Adaptive, "one visit too many", "returning"),
    ],
)
def test_a_planted_leak_is_named(agent, leak, fault):
    report = audit(agent, leak=leak)
    assert report.refuted
    assert fault in report.faults[0]


def test_without_a_ledger_the_moves_are_held_against_the_claim():
    assert "cost epsilon = 1.278" in audit(OnOurSums, leak="less noise", ledger=False).faults[0]


def test_noise_of_an_agents_own_is_left_to_the_black_box():
    report = audit(OnOurSums, leak="a count with its own noise", horizon=16)
    assert (report.verdict, report.tests > 0) == ("passed", True)
    assert "not settled by the replay" in str(report)
    assert audit(OnOurSums, leak="an unpaid count", ledger=False, horizon=16).tests > 0


def test_a_replay_that_moves_nothing_is_inconclusive():
    class Deaf(OnOurSums):
        def learn(self, context, arm, reward):
            super().learn(0 * context, 0, 0.0)

    assert audit(Deaf).verdict == "inconclusive"


def test_the_modes_that_a_plug_in_cannot_play_are_left_out():
    report = dpbandit.audit(OnOurRunningSum, horizon=8, runs=400)
    assert (report.verdict, ["shared" in mode for mode in report.settings]) == (
        "passed",
        [False] * 2,
    )


def test_a_black_box_audit_can_be_asked_for():
    report = audit(OnOurRunningSum, horizon=4, black_box=True)
    assert (report.verdict, report.mechanisms, report.curve) == ("passed", (), True)


def test_the_harness_refuses_a_ledger_above_its_claim():
    class Growing(OnOurSums):
        def release(self):
            super().release()
            budget = Budget(self.privacy.epsilon, self.privacy.delta)
            self.privacy = Privacy.of(budget, self.privacy.mechanisms[:1] * 2)

    spec = {"horizon": 20, "seeds": 1, "environment": {"dim": 10}}
    with pytest.raises(InputError, match=r"spend epsilon = 1\.38"):
        dpbandit.run(spec | {"agent": [{"name": OnOurSums, "leak": "a ledger above the claim"}]})
    with pytest.raises(dpbandit.RunError, match=r"spend epsilon = 1\.465"):
        dpbandit.run(spec | {"agent": [{"name": Growing}]}, jobs=1)
