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
    mistakes = dpbandit.run(spec, jobs=1).summary.set_index("agent").regret_mean
    assert mistakes["best fixed arm"] == counts.sum() - counts.max()
    assert mistakes["linucb"] < mistakes["dp-cfw"] < 0.8 * mistakes["best fixed arm"]
