"""The corrective method with a continual release, which moves the weights in every round."""

from typing import NamedTuple

import numpy as np

from dpbandit.core.rule import row_index
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, inlined
from dpbandit.optim.corrective.learner import Learner
from dpbandit.optim.corrective.rounds import Statistics, take
from dpbandit.optim.corrective.schedule import MOMENTS
from dpbandit.privacy import Charge
from dpbandit.privacy.mechanisms.clipping import clamp
from dpbandit.privacy.mechanisms.continual import Sums, add_increment
from dpbandit.privacy.mechanisms.running import BookedSum, read_sum

RUNNING = "running gradient"
_SHARE = 0.1  # of the budget: the epoch's own release is the more precise use of it
_CAUTION = 2.0  # the curvature is overstated by this, since only its diagonal is used


class Steering(NamedTuple):
    """Between refits, each whitened coordinate takes a Kalman step on its running gradient."""

    sums: Sums  # with no rows outside an epoch
    variance: float  # of a running sum's privacy noise
    # (3, models, slots): a coordinate's variance; its gradient's slope and variance for one round
    terms: Floats
    inverse_root: Floats  # (models, slots, slots)
    steps: Floats  # (models, slots): the weights, less those of the last refit


class SteeredLearner(Learner):
    """Feed each user to `steer`. Call `advance` at `next_pause` users."""

    steering: Steering

    def advance(self) -> None:
        if self.next_pause == self.pause:
            self.close()
        else:
            self._draw()

    def close(self) -> None:
        super().close()
        if self.pause > self.problem.horizon:
            self._rest()

    def _weights(self) -> Floats:
        return self.fit.weights + self.steering.steps

    def _charges(self) -> list[Charge]:
        charges = self._schedule.epoch(self.pause, self.fit, self._features, spare=_SHARE)
        return [BookedSum.line(RUNNING, _SHARE**0.5, charges[0].rounds), *charges]

    def _open(self, charges: list[Charge]) -> None:
        super()._open(charges)
        self._rest()
        if any(charge.name == MOMENTS for charge in charges):
            fit, design, rounds = self.fit, self.fit.design, len(self.epoch.rounds)
            self._sum = BookedSum(self.epoch.take(RUNNING), fit.weights.shape, self._rng)
            slopes = _CAUTION * design.gains[:, None] * design.emphasis / rounds
            terms = np.array([design.variances, slopes, fit.traffic[:, None] * design.emphasis**2])
            variance = self._sum.worst_deviation() ** 2 + 1e-6
            steps = self.steering.steps
            self.steering = Steering(
                self._sum.sums, variance, terms, design.inverse_root.copy(), steps
            )
            self._draw()

    def _rest(self) -> None:
        nothing, steps = np.zeros((0, 0, 0)), np.zeros(self.fit.weights.shape)
        self.steering = Steering(Sums.none(), 0.0, nothing, nothing, steps)
        self.next_pause = self.pause

    def _draw(self) -> None:
        self.next_pause = min(self.epoch.rounds.start + self._sum.draw(), self.pause)


@inlined
def steer(
    stats: Statistics, steering: Steering, context: Floats, arm: int, reward: float, t: int
) -> None:
    """Take in one user, release every model's running gradient, and follow it."""
    residual, models = take(stats, context, arm, reward, t), len(steering.sums.totals)
    if models:
        own = row_index(arm, models)
        add_increment(steering.sums, own, stats.values[1, : stats.used[own]], clamp(residual, 1.0))
    for model in range(models):
        read_sum(steering.sums, model, t - stats.start, stats.values[0])
        _follow(steering, model, t - stats.start + 1, stats.values[0, : stats.used[model]])


@helper
def _follow(steering: Steering, model: int, rounds: int, gradient: Floats) -> None:
    terms, steps = steering.terms, steering.steps[model, : gradient.size]
    for j in range(steps.size):
        steps[j] = 0.0
    for i in range(steps.size):
        variance, slope = terms[0, model, i], rounds * terms[1, model, i]
        noise = steering.variance + rounds * terms[2, model, i]
        step = variance * slope / (variance * slope * slope + noise) * gradient[i]
        direction = steering.inverse_root[model, i]
        for j in range(steps.size):
            steps[j] += step * direction[j]
