"""A quick, seeded part of the table in docs/privacy/audit.md."""

import math

import pytest

import dpbandit
from dpbandit.checks import option_names
from dpbandit.registry import agent_class, registered_agents

PRIVATE = [name for name in registered_agents() if "epsilon" in option_names(agent_class(name))]
CASES = [(name, {"epsilon": 1, "layout": "per-arm"}) for name in PRIVATE]
CASES += [("dp-hdb", {"epsilon": 0.5, "layout": "shared", "p": 1.5})]


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_a_private_agent_passes(name, options):
    report = dpbandit.audit(name, runs=800, **options)
    assert (report.verdict, report.errors) == ("passed", ()), report


@pytest.mark.parametrize("name", PRIVATE)
def test_the_audit_reaches_its_releases(name):
    """Without its noise, the same agent is caught."""
    maker = agent_class(name)

    def noiseless(problem, *, seed):
        return maker(problem, seed=seed, epsilon=math.inf)

    assert dpbandit.audit(noiseless, epsilon=1, runs=400).refuted


@pytest.mark.parametrize("name", PRIVATE)
def test_the_charges_stay_within_the_claim_on_every_kind_of_plan(name):
    maker = agent_class(name)
    for dim, link, epsilon in [(4, "identity", 1), (4, "logistic", 4), (12, "poisson", 0.5)]:
        problem = dpbandit.Problem(dim=dim, arms=3, horizon=2000, link=link)
        assert 0.8 * epsilon < maker(problem, epsilon=epsilon).privacy.spent() <= epsilon + 1e-9
