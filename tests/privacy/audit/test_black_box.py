import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support.planted import (
    ActionsOnly,
    BatchedSums,
    DeclaredSums,
    DeclaredVertices,
    NoisySums,
    NoisyVertices,
    RandomisedResponse,
)

import dpbandit
from dpbandit import InputError, cli
from dpbandit.privacy import Budget, Charge, Privacy
from dpbandit.privacy.audit import audit_samples
from dpbandit.privacy.audit.black_box.bounds import Event, score
from dpbandit.privacy.audit.black_box.canaries import (
    Canaries,
    Guesses,
    bound_from_guesses,
    chance_of,
    guess,
)
from dpbandit.privacy.audit.black_box.curve import Curve
from dpbandit.privacy.audit.black_box.watching import Watcher

PLANTED = Path(__file__).parents[2] / "support/planted.py"


@pytest.mark.parametrize(
    ("agent", "leak"),
    [
        (NoisyVertices, "the noiseless sign"),
        (NoisyVertices, "only the played arm updated"),
        (NoisyVertices, "no clipping"),
        (NoisyVertices, "the same noise on two arms"),
        (NoisySums, "only the played arm updated"),
        (NoisySums, "the same noise on two arms"),
        (NoisySums, "a quarter of the noise"),
        (ActionsOnly, "no clipping"),
    ],
)
def test_planted_leaks_are_refuted(agent, leak):
    report = dpbandit.audit(
        agent,
        leak=leak,
        epsilon=1,
        horizon=1 if "quarter" in leak else 8,
        runs=16_000 if "quarter" in leak else 4000,
    )
    assert report.refuted
    assert "The claim is refuted" in str(report)


def test_half_the_noise_on_sums_is_refuted_by_canaries():
    def build(problem, seed):
        return BatchedSums(problem, seed=seed, batch=32, part=0.5)

    plan = Canaries(Watcher(build, dpbandit.Problem(dim=16, arms=2, horizon=256), [0]))
    guesses, shift, _ = guess({plan: 600}, 1e-5, 0.05, np.random.default_rng(0))
    assert shift == pytest.approx(2 / 3.7306, rel=0.05)
    assert 1 < bound_from_guesses(guesses, 1e-5, 0.05) < 2.1  # the true epsilon


@pytest.mark.parametrize(("agent", "runs"), [(DeclaredSums, 16_000), (DeclaredVertices, 16_000)])
def test_half_the_noise_is_refuted_against_a_ledgers_curve(agent, runs):
    report = dpbandit.audit(agent, leak="half the noise", horizon=1, runs=runs)
    assert "more than the ledger's charges allow" in report.faults[0]


def test_the_curve_of_a_gaussian_claim_is_the_trade_off_between_two_normals():
    budget, chances = Budget(1, 1e-5), np.array([0.001, 0.1, 0.5, 0.9])
    curve = Curve.of(Privacy.of(budget, [Charge.gaussian("", 1, budget.mu, range(1))]), 0)
    exact = stats.norm.cdf(stats.norm.ppf(chances) + budget.mu)
    assert (exact <= curve.allowed(chances)).all()
    assert curve.allowed(chances) == pytest.approx(exact, rel=0.002)


@pytest.mark.parametrize("guesses", [(75, 100, 100), (75, 100, 1000), (4000, 5000, 100_000)])
def test_the_chance_of_right_guesses_is_the_theorems(guesses):
    right, made, canaries = guesses
    law = stats.binom(made, stats.logistic.cdf(0.6))
    slope = max(np.cumsum(law.pmf(np.arange(right)[::-1])) / np.arange(1, right + 1))
    exact = law.sf(right - 1) + 2 * canaries * 1e-4 * slope
    assert exact * (1 - 1e-9) <= chance_of(Guesses(*guesses), 0.6, 1e-4) <= 1.05 * exact


def test_the_canaries_bound_keeps_its_confidence_on_randomised_response():
    rights = np.random.default_rng(0).binomial(2000, stats.logistic.cdf(1), 100)
    bounds = np.array([bound_from_guesses(Guesses(r, 2000, 2000), 0.0, 0.2) for r in rights])
    assert 0.1 <= np.mean(bounds > 1) <= 0.3  # the claim is tight, so the risk is all used


def test_false_refutations_keep_to_the_confidence_where_the_claim_has_no_slack():
    options = {"horizon": 1, "dim": 1, "runs": 400, "confidence": 0.8}
    reports = [dpbandit.audit(RandomisedResponse, seed=seed, **options) for seed in range(15)]
    assert sum(report.refuted for report in reports) <= 3
    assert np.median([report.lower_bound for report in reports]) > 0.1


def test_the_report_states_its_power_and_what_it_could_miss():
    few, many = (dpbandit.audit(NoisySums, horizon=2, runs=runs) for runs in (400, 3200))
    assert 2 < many.detectable < few.detectable
    assert 0 < few.canaries < many.canaries
    assert "Could be missed" in str(few)


@pytest.mark.parametrize("agent", [DeclaredSums, DeclaredVertices, ActionsOnly])
def test_the_same_agents_pass_without_the_leak(agent):
    report = dpbandit.audit(agent, epsilon=1, horizon=8, runs=1600)
    assert (report.verdict, report.epsilon, report.delta, report.errors) == ("passed", 1, 1e-5, ())
    assert "evidence, not proof" in str(report)


def test_the_audit_reaches_past_a_warm_up_or_says_that_it_did_not():
    options = {"leak": "no clipping", "warm_up": 120, "epsilon": 1, "runs": 400}
    assert dpbandit.audit(ActionsOnly, **options).refuted
    short = dpbandit.audit(ActionsOnly, horizon=100, **options)
    assert short.verdict == "inconclusive"
    assert "ever varied" in str(short)


def test_an_agent_that_needs_many_rounds_is_audited_on_those():
    class Batched(NoisySums):
        def __init__(self, problem, *, seed, epsilon=1.0):
            super().__init__(problem, seed=seed, epsilon=epsilon)
            self.rate = 1 / (problem.horizon // 100)

    assert dpbandit.audit(Batched, runs=400).horizons == (128,)


def test_an_intercept_is_watched():
    class Counting(NoisySums):
        intercept = 0.0

        def learn(self, context, arm, reward):
            super().learn(context, arm, reward)
            self.intercept += arm

    report = dpbandit.audit(Counting, horizon=4, runs=800)
    assert report.refuted
    assert report.watched == ("estimate", "intercept", "actions")


def test_failing_on_one_user_is_a_leak():
    class Fragile(NoisySums):
        def learn(self, context, arm, reward):
            super().learn(context, arm, reward + 0 * math.exp(reward))

    report = dpbandit.audit(Fragile, horizon=4, runs=800)
    assert report.refuted
    assert "OverflowError" in str(report)


def test_the_bound_on_a_gaussian_mechanism_is_sharp_and_holds():
    deviation = 3.7306  # for epsilon = 1 at delta = 1e-5 and sensitivity 1
    bounds = []
    for seed in range(7):  # at this size nearly every bound lies between 0.5 and 0.8
        noise = deviation * np.random.default_rng(seed).standard_normal((2, 250_000))
        bounds.append(audit_samples(noise[0], 1 + noise[1], 1e-5))
    assert np.median(bounds) >= 0.5
    assert max(bounds) <= 1


@pytest.mark.parametrize("columns", [1, 30])
def test_the_bound_keeps_its_confidence_where_the_claim_is_tight(columns):
    """Randomised response has events whose ratio is exactly e, so a loose bound would show."""
    rng = np.random.default_rng(0)
    bounds = []
    for _ in range(100):
        first, second = rng.random((2, 1000, columns))
        first[:, 0], second[:, 0] = first[:, 0] < 1 / (1 + math.e), second[:, 0] > 1 / (1 + math.e)
        bounds.append(audit_samples(first, second, 0.0, confidence=0.8))
    assert np.mean(np.array(bounds) > 1) <= 0.2
    assert np.median(bounds) > 0.75


def test_the_score_uses_exact_binomial_limits():
    samples = np.arange(500)[:, None] < 200, np.arange(500)[:, None] < 30
    low = stats.binomtest(200, 500).proportion_ci(0.95).low
    high = stats.binomtest(30, 500).proportion_ci(0.95).high
    result = score(Event(np.ones(1), None, 1, 0.5, 0, 0), samples, 0.01, 0.05)
    assert result == (pytest.approx(math.log((low - 0.01) / high)), 200, 30)


def test_a_claim_beyond_the_audits_reach_is_flagged():
    report = dpbandit.audit(NoisySums, leak="no clipping", epsilon=8, horizon=2, runs=400)
    assert report.lower_bound == report.ceiling < 8
    assert "cannot refute so large a claim" in str(report)


def test_a_seed_fixes_the_result():
    one, other = (dpbandit.audit(NoisySums, horizon=2, runs=400, seed=5) for _ in range(2))
    assert one == other


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("uniform", {}, "claims no privacy"),
        (ActionsOnly, {}, "claims no privacy"),
        (NoisySums, {"epsilonn": 1}, "nearest is 'epsilon'"),
        (NoisySums, {"runs": 3}, "nearest valid value is 400"),
        (NoisySums, {"dim": 20_000}, "limit is 20,000"),
        (NoisySums, {"dim": 101, "horizon": 4}, "from outside is 200"),
        (NoisySums, {"layout": "shared"}, r"fails on an ordinary stream.*planted\.py"),
    ],
)
def test_bad_requests_are_named(agent, options, message):
    with pytest.raises(InputError, match=message):
        dpbandit.audit(agent, **options)


@pytest.mark.parametrize(
    ("agent", "setting", "status", "words"),
    [
        (f"{PLANTED}:NoisySums", "epsilon=0.5", 0, "claim: epsilon = 0.5"),
        (f"{PLANTED}:NoisySums", "leak=no clipping", 1, "refuted"),
        (f"{PLANTED}:NoisySums", "epsilon", 2, "KEY=VALUE"),
        ("uniform", "epsilon=1", 3, "inconclusive"),
    ],
)
def test_the_command_exits_by_its_verdict(monkeypatch, capsys, agent, setting, status, words):
    arguments = ["audit", agent, "--set", setting, "--set", "horizon=4", "--runs", "400"]
    monkeypatch.setattr("sys.argv", ["dpbandit", *arguments])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    assert stop.value.code == status
    assert words in "".join(capsys.readouterr())
