"""Correct NumPy agents, each with a switch that plants one known leak."""

import numpy as np

from dpbandit.privacy import Budget, Charge, GaussianSum, Ledger, Privacy, RunningSum
from dpbandit.privacy.release import noisy_top
from dpbandit.privacy.selection import gumbel_top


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
        noise *= {"half the noise": 0.5, "a quarter of the noise": 0.25}.get(self.leak, 1)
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
        if self.leak == "half the noise":
            noise /= 2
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


class DeclaredSums(NoisySums):
    """With a ledger, which makes its claim Gaussian."""

    def __init__(self, problem, *, seed, epsilon=1.0, leak=None, part=1.0):
        super().__init__(problem, seed=seed, epsilon=epsilon, leak=leak)
        self.deviation *= part
        budget = Budget.over(problem.horizon, epsilon)
        charge = Charge.gaussian("sums", 2, budget.mu, range(problem.horizon))
        self.privacy = Privacy.of(budget, [charge])


class DeclaredVertices(NoisyVertices):
    """With a ledger, which states each choice's range."""

    def __init__(self, problem, *, seed, epsilon=1.0, leak=None):
        super().__init__(problem, seed=seed, epsilon=epsilon, leak=leak)
        budget, rounds = Budget.over(problem.horizon, epsilon), range(problem.horizon)
        charge = Charge.gumbel("vertices", 4, (2 * budget.rho) ** 0.5, rounds, len(rounds))
        self.privacy = Privacy.of(budget, [charge])


class BatchedSums:
    """Plain NumPy: a gradient step on each batch's noisy sum. `part` is of the noise it needs."""

    def __init__(self, problem, *, seed, epsilon=1.0, batch=100, part=1.0):
        self.rng, self.batch, self.rounds = np.random.default_rng(seed), batch, 0
        self.deviation = part * 2 / Budget.over(problem.horizon, epsilon).mu
        self.estimate, self.sums = np.zeros((2, problem.arms, problem.dim))

    def act(self, context):
        return int(np.argmax(self.estimate @ context))

    def learn(self, context, arm, reward):
        step = (reward - self.estimate[arm] @ context) * context
        length = np.linalg.norm(step)
        if np.isfinite(length):
            self.sums[arm] += step / max(length, 1)
        self.rounds += 1
        if self.rounds % self.batch == 0:
            noise = self.deviation * self.rng.standard_normal(self.sums.shape)
            self.estimate = self.estimate + (self.sums + noise) / self.batch
            self.sums[:] = 0


class OnOurSums:
    """The guide's calls. How much its choices draw from its generator depends on data."""

    def __init__(self, problem, *, seed, epsilon=1.0, leak=None, ledger=True):
        budget, self.leak = Budget.over(problem.horizon, epsilon), leak
        self.rng, self.rounds = np.random.default_rng(0 if leak == "a fixed seed" else seed), 0
        self.sums = GaussianSum.empty(problem.models, problem.dim, clip=0.2)
        self.counts = GaussianSum.empty(problem.arms, 1)
        self.mu = budget.mu / (2**0.5 if leak == "a count with its own noise" else 1)
        charges = [self.sums.charge("sums", self.mu, range(problem.horizon))]
        if leak == "a count with its own noise":  # and paid for: this one is honest
            charges.append(self.sums.charge("count", self.mu, range(problem.horizon)))
        if leak == "a ledger above the claim":
            charges.append(self.counts.charge("count", 0.9 * self.mu, range(problem.horizon)))
        self.privacy = Privacy.of(budget, charges if ledger else [])
        self.estimate, self.intercept = np.zeros((problem.arms, problem.dim)), 0.0
        self.pulls, self.largest = 0, 1.0

    def act(self, context, mask=None):
        if self.leak == "a scale learned while acting":
            self.largest = max(self.largest, np.abs(context).max())
        if self.leak == "masks counted" and mask is not None:
            self.intercept += mask.sum()
        scores = np.where(True if mask is None else mask, self.estimate @ context, -np.inf)
        if self.rng.random() < 0.2:
            scores = np.isfinite(scores)
        return self.rng.choice(np.flatnonzero(~(scores < scores.max()) & (mask is None or mask)))

    def learn(self, context, arm, reward):
        for _ in range(1 + (self.leak == "a user added twice")):
            self.sums.add(arm, reward * context / self.largest)
        self.counts.add(0, [np.sign(reward)])
        self.rounds, self.pulls = self.rounds + 1, self.pulls + (arm == 0)
        if self.pulls == 4 if self.leak == "an epoch that ends on data" else self.rounds % 8 == 0:
            self.release()

    def release(self):
        exact = self.sums.totals.copy()
        rng = np.random.default_rng(1) if self.leak == "the same noise each time" else self.rng
        self.estimate += self.sums.release(self.mu / (0.8 if self.leak == "less noise" else 1), rng)
        if self.leak == "sums that are not emptied":
            self.sums.totals[:] = exact
        if self.leak == "an unpaid count":
            self.intercept += self.pulls
        if self.leak == "an unpaid noisy count":
            self.intercept += self.counts.release(self.mu, self.rng)[0, 0]
        if self.leak == "a count with its own noise":
            self.intercept += self.pulls + self.rng.normal(0, 1 / self.mu)
        if self.leak == "a rare alarm" and np.abs(exact).max() == 0:
            self.intercept = 1.0
        self.pulls = 0


class Adaptive:
    """Epochs that lengthen when the last release was weak, with a carried sum and carried votes."""

    def __init__(self, problem, *, seed, epsilon=1.0, leak=None, rounds_per_user=1):
        self.privacy = Ledger(Budget.over(problem.horizon, epsilon, None, rounds_per_user))
        self.rng, self.leak, self.rounds = np.random.default_rng(seed), leak, 0
        self.sums, self.votes = GaussianSum.empty(problem.arms, problem.dim), np.zeros(problem.dim)
        self.earlier, self.visits = np.zeros(problem.dim), 0
        self.estimate = np.zeros((problem.arms, problem.dim))
        self.book(6, 0.5)

    def book(self, length, share):
        rounds = range(self.rounds, self.rounds + length)
        fit = Charge.gaussian("fit", 2, share**0.5, rounds, carry=0.6)
        pick = Charge.gumbel("pick", 4, (1 - share) ** 0.5, rounds, carry=0.5, next_picks=1)
        self.epoch = self.privacy.book([fit, pick])
        self.sums.totals[:] *= 0.85 if self.leak == "a slower decay" else self.epoch.carried("fit")
        self.earlier *= self.epoch.carried("pick")

    def act(self, context):
        return int(np.argmax(self.estimate @ context))

    def learn(self, context, arm, reward, user=None):
        self.visits += user is not None
        paid = self.privacy.rounds_per_user + (self.leak == "one visit too many")
        if user is not None and self.visits > paid:
            return
        self.sums.add(arm, reward * context)
        self.votes += np.sign(reward) * np.sign(context)
        self.rounds += 1
        if self.rounds < self.epoch.rounds.stop:
            return
        exact = self.sums.totals.copy()
        fit = self.sums.release(self.epoch.take("fit"), self.rng)
        self.sums.totals[:] = exact
        scores = self.votes + self.earlier
        (best,) = noisy_top(np.r_[scores, -scores], self.epoch.take("pick"), self.rng) % len(scores)
        self.estimate[:, best] = fit[:, best]
        self.earlier = scores if self.leak == "votes carried twice" else self.votes.copy()
        self.votes[:] = 0
        weak = (exact if self.leak == "a length from the exact sum" else fit)[0, 0] < 0
        self.book(9 if weak else 5, 0.7 if weak else 0.5)


class OnOurRunningSum:
    def __init__(self, problem, *, seed, epsilon=1.0, leak=None):
        budget, self.leak = Budget.over(problem.horizon, epsilon), leak
        shape, rng = (problem.arms, problem.dim), np.random.default_rng(seed)
        self.sums = RunningSum(*shape, problem.horizon, clip=1, budget=budget, rng=rng)
        self.privacy = Privacy.of(budget, [self.sums.charge("sums")])
        self.estimate, self.last = np.zeros(shape), 0.0

    def act(self, context):
        return int(np.argmax(self.estimate @ context))

    def learn(self, context, arm, reward):
        self.estimate = self.sums.add(arm, reward * context + self.last)
        if self.leak == "momentum before the sum":
            self.last = 0.5 * reward * context
        if self.leak == "the noiseless sign":
            self.estimate = np.abs(self.estimate) * np.sign(self.sums.sums.totals)


class OnOurChoice:
    """A Gaussian sum and then a choice, with charges that are listed by hand."""

    def __init__(self, problem, *, seed, epsilon=1.0, leak=None):
        budget, rounds = Budget.over(problem.horizon, epsilon), range(problem.horizon)
        self.sums, self.rng = GaussianSum.empty(1, problem.dim), np.random.default_rng(seed)
        plan = [self.sums.charge("sum", 0.6, rounds), Charge.gumbel("choice", 4, 0.8, rounds)]
        charges = Ledger(budget).book(plan[::-1] if leak == "another order" else plan).charges
        self.privacy, scales = Privacy.of(budget, charges), {c.name: c.scale for c in charges}
        self.mu, self.scale = 2 / scales["sum"], scales["choice"]
        self.scale *= 0.8 if leak == "less noise" else 1
        self.picks, self.estimate = 1 + (leak == "a second pick"), np.zeros((2, problem.dim))

    def act(self, context):
        return int(np.argmax(self.estimate @ context))

    def learn(self, context, arm, reward):
        self.sums.add(0, reward * context)
        total, votes = self.sums.release(self.mu, self.rng)[0], np.sign(reward) * np.sign(context)
        best = gumbel_top(np.r_[votes, -votes], self.picks, self.scale, self.rng) % len(votes)
        self.estimate[0, best] += total[best]


class RenoisedSums(NoisySums):
    """Releases the exact running sum under fresh noise each round, with the budget split evenly."""

    def __init__(self, problem, *, seed, epsilon=1.0, part=1.0):
        super().__init__(problem, seed=seed, epsilon=epsilon)
        self.deviation *= part * problem.horizon**0.5
        self.sums = np.zeros_like(self.estimate)

    def learn(self, context, arm, reward):
        self.sums[arm] += np.clip(reward, -1, 1) * np.clip(context, -1, 1) / np.sqrt(context.size)
        self.estimate = self.sums + self.deviation * self.rng.standard_normal(self.sums.shape)


class RandomisedResponse(NoisySums):
    """Releases each reward's sign with odds of exactly e^epsilon, so its claim has no slack."""

    def __init__(self, problem, *, seed, epsilon=1.0):
        super().__init__(problem, seed=seed, epsilon=epsilon)
        self.truthful = 1 / (1 + np.exp(-epsilon))

    def learn(self, context, arm, reward):
        positive = (reward > 0) == (self.rng.random() < self.truthful)
        self.estimate = np.full_like(self.estimate, 1.0 if positive else -1.0)
