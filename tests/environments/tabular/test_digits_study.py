import dpbandit
from dpbandit.environments.digits import DigitsBandit
from dpbandit.experiments import bundled


def test_the_study_runs_and_its_fixed_arm_is_the_best():
    env = DigitsBandit()
    env.reset(seed=0)
    counts = env.next_block().rewards.sum(axis=0)
    assert counts.sum() == 1797 - 89

    spec = bundled.head(bundled.parts("digits")["digits"]) | {"seeds": 1, "tuning_seeds": 1}
    spec["every_agent"]["epsilon"] = 16
    summary = dpbandit.run(spec, jobs=1).summary.set_index("agent")
    mistakes, fixed = summary.regret_mean, summary.best_fixed_regret.iloc[0]
    assert round(fixed) == counts.sum() - counts.max()
    assert mistakes["linucb"] < mistakes["dp-cfw"] < 0.8 * fixed
