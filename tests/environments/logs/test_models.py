import numpy as np
import pytest
from support.logs import log_options, means, population

import dpbandit
from dpbandit import InputError
from dpbandit.environments.log import LogBandit
from dpbandit.environments.logs.evaluation import policy_value
from dpbandit.environments.logs.rewards import cross_fitted


def test_the_estimators_agree_with_open_bandit_pipeline():
    """The values are those of obp 0.4.1's InverseProbabilityWeighting, its SelfNormalized form
    and DoublyRobust."""
    i = np.arange(300)
    actions, rewards = (i * i // 7) % 3, (i * 13) % 11 / 10
    propensities = np.array([[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]])[i % 2, actions]
    policy = np.array([[0.6, 0.4, 0], [0.1, 0.1, 0.8], [0, 1, 0]])[i % 3]
    found = policy_value(
        policy, actions, rewards, propensities, np.sin(np.outer(i, [1, 2, 3])) ** 2
    )
    expected = [0.44444444444444436, 0.48478972245788393, 0.5118132701291085]
    np.testing.assert_allclose(found.value[["ips", "snips", "dr"]], expected, rtol=1e-12)


def test_the_estimators_intervals_cover_at_their_rate():
    x = np.random.default_rng(0).uniform(-1, 1, (500_000, 2))
    truth, covered = np.where(x[:, 0] > 0, *means(x).T[[0, 2]]).mean(), []
    for seed in range(300):
        log = population(600, seed, skewed=True)
        policy = np.eye(3)[np.where(log.x0 > 0, 0, 2)]
        logged = (log[name].to_numpy() for name in ("action", "reward", "p"))
        found = policy_value(policy, *logged, np.full((600, 3), 0.6))
        covered.append((found.ci_low < truth) & (truth < found.ci_high))
    np.testing.assert_allclose(np.mean(covered, 0), 0.95, atol=0.035)


def test_a_trained_agent_is_judged_on_rows_that_it_never_met():
    frame = population(6000, 0)
    env = LogBandit(**log_options(frame), holdout=0.5)
    agent = dpbandit.make_agent("linucb", env, seed=0)
    env.train(agent, seed=0)
    held = frame.iloc[env.held_out]
    assert (agent.rounds, len(held)) == (env.problem.horizon, 3000)
    x = held[["x0", "x1"]].to_numpy()
    truth = means(x)[np.arange(3000), agent.act_many(np.column_stack([x, np.ones(3000)]))].mean()
    found = env.evaluate(agent)
    assert ((found.ci_low < truth) & (truth < found.ci_high)).all()
    widths = found.ci_high - found.ci_low
    assert widths["dr"] < 0.7 * widths["ips"]
    always = env.evaluate(lambda contexts: np.ones(len(contexts), int))
    assert always.effective_sample_size["ips"] == pytest.approx((held.action == 1).sum())
    assert always.value["snips"] == pytest.approx(held.reward[held.action == 1].mean())
    for policy, message in [
        (lambda contexts: np.full(len(contexts), 3), "arm 3 does not exist"),
        (lambda contexts: np.ones((len(contexts), 3)), "sum to 1"),
        (lambda contexts: 0, "shape"),
    ]:
        with pytest.raises(InputError, match=message):
            env.evaluate(policy)

    env = LogBandit(**log_options(frame.assign(reward=frame.index)), holdout=0.5)
    env.reset(seed=0)
    assert set(env.next_block().rewards.sum(1)) == set(frame.index) - set(held.index)
    with pytest.raises(InputError, match="pass holdout"):
        LogBandit(**log_options(frame)).evaluate(agent)


def test_the_reward_model_finds_a_curved_signal_and_invents_none():
    rng = np.random.default_rng(0)
    x, actions, noise = (
        rng.uniform(-1, 1, (4000, 5)),
        rng.integers(2, size=4000),
        rng.normal(size=4000),
    )
    truth = np.column_stack([3 * np.abs(x[:, 0]), x[:, 1]])
    found = cross_fitted(x, actions, truth[np.arange(4000), actions] + noise, 2, None)
    assert np.sqrt(((found - truth) ** 2).mean()) < 0.25
    assert cross_fitted(x, actions, noise, 2, None).std() < 0.05


def run(frame, **options):
    log = {"id": "dpbandit/Log-v0", **log_options(frame), "model": True, **options}
    spec = {"seeds": 10, "environment": log, "agent": [{"name": ["fixed", "linucb"]}]}
    return dpbandit.run(spec, jobs=1, progress=False)


def test_a_model_runs_past_the_log_and_is_labelled_and_checked():
    results = run(population(6000, 0, skewed=True), horizon=20_000)
    summary = results.summary
    assert list(summary.source) == ["model", "model"]
    assert list(summary.checked_rounds) == [700, 700]
    assert ((summary.model_error_ci_low < 0) & (summary.model_error_ci_high > 0)).all()
    best = means(np.random.default_rng(0).uniform(-1, 1, (10**5, 2))).max(1).mean()
    assert summary.reward_mean[1] / 20_000 == pytest.approx(best, abs=0.02)
    assert "differs significantly from replay in 0 of 2" in results.to_markdown()
    assert "model" in results.plot(legend=False).axes[0].get_ylabel()


def test_the_check_exposes_a_wrong_model(monkeypatch):
    from dpbandit.environments.logs import rewards

    monkeypatch.setattr(rewards, "cross_fitted", lambda x, *_: np.full((len(x), 3), 0.5))
    summary = run(population(6000, 1)).summary.set_index("agent")
    assert summary.model_error_ci_high["linucb"] < -0.15
