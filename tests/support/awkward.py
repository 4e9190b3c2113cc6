"""Small problems of the kinds that trip agents up."""

import gymnasium as gym
import numpy as np
import pandas as pd

import dpbandit

LOW, HIGH = np.array([18, 1e4, 0]), np.array([90, 1e5, 1])


class Offers(dpbandit.BanditEnv):
    """Age, income and a flag, as given or scaled to (-1, 1). It declares a `Box` and no more."""

    def __init__(self, *, scaled=True, level=0.0, unit=1.0, **declared):
        problem = dpbandit.Problem(dim=3, arms=3, horizon=10_000, **declared)
        super().__init__(problem, low=-1 if scaled else LOW, high=1 if scaled else HIGH)
        self.scaled, self.level, self.unit = scaled, level, unit

    def draw(self, n):
        shares = self.rng.random((n, 3))
        shares[:, 2] = shares[:, 2].round()
        standard = 2 * shares - 1
        means = standard @ np.array([[0.4, -0.3, 0.1], [-0.3, 0.4, 0.1], [0, -0.2, -0.4]]).T
        rewards = means + 0.1 * self.rng.standard_normal(means.shape)
        contexts = standard if self.scaled else LOW + shares * (HIGH - LOW)
        return contexts, self.level + self.unit * means, self.level + self.unit * rewards


class Lottery(dpbandit.BanditEnv):
    """One arm always pays 0.3. The other pays 10 in one round of ten, and else nothing."""

    def __init__(self, **declared):
        super().__init__(
            dpbandit.Problem(dim=2, arms=2, horizon=20_000, **declared), low=-1, high=1
        )

    def draw(self, n):
        rewards = np.column_stack([np.full(n, 0.3), 10.0 * (self.rng.random(n) < 0.1)])
        return self.rng.uniform(-1, 1, (n, 2)), np.tile([0.3, 1.0], (n, 1)), rewards


class Table(dpbandit.BanditEnv):
    """A table of two arms' rewards in two groups, with regret against the group's best mean."""

    def __init__(self, means, rewards):
        rng = np.random.default_rng(0)
        groups = rng.integers(2, size=30_000)
        frame = pd.DataFrame(rewards(rng, groups), columns=["a", "b"])
        frame["group"] = np.where(groups, "v", "u")
        self.table = gym.make("dpbandit/Table-v0", path=frame, rewards=["a", "b"]).unwrapped
        self.means = np.array(means)
        super().__init__(self.table.problem, low=-1, high=1)

    def setup(self, rng):
        self.table.reset(seed=int(rng.integers(2**32)))

    def draw(self, n):
        block = self.table.next_block(n)
        groups = (block.contexts[:, 0] > 0) == self.table.feature_names[0].endswith("v")
        return block.contexts, self.means[groups.astype(int)], block.rewards


def rare_loss():
    """Accepting pays 1, but in the second group it loses 50 in one round of ten."""

    def rewards(rng, groups):
        lost = groups * (rng.random(len(groups)) < 0.1)
        return np.column_stack([0 * groups, np.where(lost, -50, 1)])

    return Table([[0, 1], [0, -4.1]], rewards)


def rare_clicks():
    means = np.array([[0.08, 0.02], [0.02, 0.08]])
    return Table(means, lambda rng, groups: 1 * (rng.random((len(groups), 2)) < means[groups]))


def same_rows():
    options = {"dim": 5, "arms": 40, "horizon": 20_000, "weights": "normal", "norm_order": 2}
    return gym.make(
        "dpbandit/Logistic-v0",
        layout="shared",
        contexts="sphere",
        fixed_arms=True,
        norm=3,
        **options,
    ).unwrapped


def far_features():
    return gym.make(
        "dpbandit/Linear-v0", dim=10, offset=50, normalise="none", signed=True
    ).unwrapped


def many_arms():
    return gym.make("dpbandit/Linear-v0", dim=10, arms=100).unwrapped


def regret_shares(name, env, seeds, **options):
    """Each seed's regret over uniform play's."""
    shares = []
    for seed in seeds:
        env.reset(seed=seed)
        agent, regret, uniform = dpbandit.make_agent(name, env, seed=seed, **options), 0.0, 0.0
        while agent.rounds < env.problem.horizon:
            block = env.next_block()
            arms = agent.play(block.contexts, block.rewards)
            regret += block.regrets[np.arange(len(arms)), arms].sum()
            uniform += block.uniform_regrets.sum()
        shares.append(regret / uniform)
    return np.array(shares)
