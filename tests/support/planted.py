"""Two correct NumPy agents, each with a switch that plants one known leak."""

import numpy as np

from dpbandit.privacy import Budget


class NoisySums:
    """Releases each arm's running sum of clipped reward-weighted contexts, noised every round."""

    def __init__(self, problem, *, seed, epsilon=1.0, leak=None):
        self.rng = np.random.default_rng(seed)
        self.leak = leak
        self.deviation = 2 / Budget.over(problem.horizon, epsilon).mu
        self.estimate = np.zeros((problem.arms, problem.dim))

    def act(self, context):
        return int(np.argmax(self.estimate @ context))

    def learn(self, context, arm, reward):
        step = reward * context
        if self.leak != "no clipping":
            step = np.clip(reward, -1, 1) * np.clip(context, -1, 1) / np.sqrt(context.size)
        noise = self.deviation * self.rng.standard_normal(self.estimate.shape)
        if self.leak == "a quarter of the noise":
            noise /= 4
        if self.leak == "the same noise on two arms":
            noise[1] = noise[0]
        if self.leak == "only the played arm updated":
            noise[1 - arm] = 0
        self.estimate = self.estimate + noise
        self.estimate[arm] += step


class NoisyVertices:
    """Frank-Wolfe on the l1 ball, with each round's vertex chosen by the exponential mechanism."""

    def __init__(self, problem, *, seed, epsilon=1.0, leak=None):
        self.rng = np.random.default_rng(seed)
        self.leak = leak
        self.scale = 4 * np.sqrt(problem.horizon / (8 * Budget.over(problem.horizon, epsilon).rho))
        self.sums = np.zeros((problem.arms, problem.dim))
        self.estimate = np.zeros_like(self.sums)
        self.vertices = np.vstack([np.eye(problem.dim), -np.eye(problem.dim)])
        self.rounds = 0

    def act(self, context):
        return int(np.argmax(self.estimate @ context))

    def learn(self, context, arm, reward):
        gradient = (self.estimate[arm] @ context - reward) * context
        if self.leak != "no clipping":
            gradient = np.clip(np.nan_to_num(gradient), -1, 1)
        self.sums[arm] += gradient
        noise = self.rng.gumbel(0, self.scale, (len(self.sums), len(self.vertices)))
        if self.leak == "the same noise on two arms":
            noise[1] = noise[0]
        chosen = self.vertices[np.argmax(noise - self.sums @ self.vertices.T, axis=1)]
        if self.leak == "the noiseless sign":
            chosen = np.abs(chosen) * np.where(self.sums > 0, -1, 1)
        if self.leak == "only the played arm updated":
            chosen[1 - arm] = self.estimate[1 - arm]
        self.rounds += 1
        self.estimate = self.estimate + (chosen - self.estimate) / (self.rounds + 1)


class ActionsOnly:
    """`NoisySums` behind `act` and `learn` alone, after a warm-up of uniform play."""

    def __init__(self, problem, *, seed, leak=None, warm_up=0):
        self._inner = NoisySums(problem, seed=seed, leak=leak)
        self._rng = np.random.default_rng([seed, 1])
        self._waiting = warm_up

    def act(self, context):
        return int(self._rng.random() < 0.5) if self._waiting else self._inner.act(context)

    def learn(self, context, arm, reward):
        if self._waiting:
            self._waiting -= 1
        else:
            self._inner.learn(context, arm, reward)
