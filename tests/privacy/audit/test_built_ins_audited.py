"""Every private agent passes the replay, and fails it with any one leak planted."""

import functools
import math

import pytest
from support import sabotage
from support.reference_accountant import attained_epsilon

import dpbandit
from dpbandit.checks import option_names
from dpbandit.optim.corrective.schedule import DIRECTIONS, LEVEL, MOMENTS, PICKS, SURVEY
from dpbandit.optim.corrective.steering import RUNNING
from dpbandit.privacy import Ledger
from dpbandit.privacy.accounting.charge import steps_of
from dpbandit.privacy.audit.streams import ordinary_stream
from dpbandit.registry import agent_class, registered_agents

PRIVATE = [name for name in registered_agents() if "epsilon" in option_names(agent_class(name))]
SMALL = {
    "dim": 12,
    "arms": 2,
    "layout": "per-arm",
    "link": "identity",
    "epsilon": 4,
    "horizon": 500,
}
# Between them, these two reach every mechanism of the corrective method.
OPTIONS = {
    "dp-cfw": {"dim": 40, "epsilon": 1, "horizon": 300},
    "dp-fw": {"dim": 260, "p": 2, "horizon": 60},
}
OTHER_MODES = [
    ("dp-cfw", {"layout": "shared", "memory": 50, "horizon": 200, "rounds_per_user": 2}),
    ("batch-fw", {"p": 2, "layout": "shared", "rounds_per_user": 2}),
    ("dp-hdb", {"p": 1.5, "dim": 30, "horizon": 64, "rounds_per_user": 3}),
    ("dp-hdb", {"mechanism": "blt", "layout": "shared", "horizon": 64, "rounds_per_user": 3}),
    ("dp-ucb", {"mechanism": "tree", "growth": 1, "dim": 3, "horizon": 16, "rounds_per_user": 2}),
]


def audit(agent, **options):
    return dpbandit.audit(agent, runs=400, **SMALL | options)


@functools.cache
def honest(name):
    return audit(name, **OPTIONS.get(name, {}))


def played(name, **facts):
    problem = dpbandit.Problem(**{"dim": 12, "arms": 2, "horizon": 500} | facts)
    agent = agent_class(name)(problem, seed=0, epsilon=4)
    agent.play(*ordinary_stream(problem))
    return agent.privacy


@pytest.mark.parametrize("name", PRIVATE)
def test_a_private_agent_passes_a_replay_that_would_see_a_fifth_too_little_noise(name):
    report = honest(name)
    assert (report.verdict, report.tests, report.unexplained) == ("passed", 0, ""), report
    assert all(check.move > 0.8 and check.resolution < 0.2 for check in report.mechanisms), report


def test_the_replays_reach_every_mechanism_of_the_corrective_method():
    reached = {check.name for name in OPTIONS for check in honest(name).mechanisms}
    assert reached == {LEVEL, SURVEY, MOMENTS, PICKS, DIRECTIONS, RUNNING}


@pytest.mark.parametrize(("name", "options"), OTHER_MODES, ids=str)
def test_other_modes_pass(name, options):
    report = audit(name, **options)
    assert (report.verdict, report.tests) == ("passed", 0), report


@pytest.mark.parametrize("name", PRIVATE)
def test_a_fifth_too_little_noise_in_any_one_mechanism_is_refuted(name):
    if isinstance(played(name), Ledger):
        plants = [
            (check.name, sabotage.less_noise(check.name, way))
            for check in honest(name).mechanisms
            for way in sabotage.WAYS
        ]
    else:  # a local report has unit length whatever its input, and so no sensitivity to understate
        ways = sabotage.WAYS[: 1 if name == "ldp-sgd" else 2]
        plants = [(honest(name).mechanisms[0].name, sabotage.less_running_noise(w)) for w in ways]
    for mechanism, plant in plants:
        with plant:
            report = audit(name, **OPTIONS.get(name, {}))
        assert report.refuted, (mechanism, report)
        assert repr(mechanism) in report.faults[0]


@pytest.mark.parametrize("name", PRIVATE)
def test_an_unpaid_count_is_refuted(name):
    assert "not paid for: the estimate" in audit(sabotage.with_unpaid_count(name)).faults[0]


@pytest.mark.parametrize("name", [name for name in PRIVATE if name not in ("dp-hdb", "ldp-sgd")])
def test_an_epoch_that_ends_on_unreleased_data_is_refuted(name):
    assert "not paid for" in audit(sabotage.with_private_end(name)).faults[0]


@pytest.mark.parametrize("name", PRIVATE)
def test_the_ledger_stays_within_the_claim_by_an_independent_accountant(name):
    for facts in ({"dim": 4}, {"dim": 4, "link": "logistic"}, {"arms": 3, "link": "poisson"}):
        privacy = played(name, horizon=1000, **facts)
        assert 3.6 < privacy.spent() <= 4
        bill = privacy.charges_on(privacy.mechanisms[-1].rounds.start)
        if {charge.noise for charge in bill} <= {"gaussian", "gumbel"}:
            steps = steps_of(bill)
            mu = math.hypot(*(size for kind, size in steps if kind == "gaussian"))
            ranges = [size for kind, size in steps if kind == "gumbel"]
            assert 3.4 < attained_epsilon(mu, ranges, privacy.delta) <= 4.002  # its grid is 0.001
