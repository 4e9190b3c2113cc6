"""What is added to the arms' scores, so that an arm that starts badly is not lost for good."""

from statistics import NormalDist

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.optim.corrective.model.fit import Fit
from dpbandit.optim.corrective.tuning import Tuning


def exploration(
    problem: Problem, fit: Fit, tuning: Tuning, noise: float, rounds: int
) -> tuple[Floats, Floats]:
    """Each model's bonus, and the deviation of the noise in its scores, for the coming `rounds`."""
    variances = np.abs(fit.posterior.covariance.diagonal(0, 1, 2))
    if problem.shared:  # the rows that are played now say little of the others
        deviations = 2 * fit.vertices.size * np.sqrt(variances[:, 1:].sum(1))
    else:
        deviations = np.sqrt(fit.design.variances.sum(1))
    deviations *= 1 + fit.epochs / 20
    bonuses, jitters = tuning.optimism * deviations, tuning.jitter * deviations
    if problem.models > 1 and fit.vertices.dense:  # contexts never vary the intercepts' order
        jitters += 0.7 * np.sqrt(variances[:, 0])
    neglected = fit.traffic < 0.25 / problem.models
    if problem.link == "logistic" or not neglected.any():
        return bonuses, jitters
    bonuses += neglected * _skew_allowance(fit, noise)
    if fit.residuals.may_hide_a_tail(fit.prior.level):
        # A tail can hide any amount, so the arm is drawn by lot, whatever its score.
        shares = neglected * _users_owed(problem, fit, noise) / rounds
        for model in np.flatnonzero(shares):
            jitters[model] = 100 * fit.residuals.unit()
            bonuses[model] = jitters[model] * NormalDist().inv_cdf(min(shares[model], 0.99))
    return bonuses, jitters


def _skew_allowance(fit: Fit, noise: float) -> Floats:
    """How much of each arm's mean the clip may have hidden, while it has had few users."""
    residuals, few = fit.residuals, 15 * (noise + 1) ** 2
    part = 0.7 * few / np.maximum(fit.seen, few)
    # Later users were clipped beyond any known tail, and a clip of c hides at most variance / 4c.
    part /= np.maximum(4 * part * (fit.seen > few) * residuals.tail / residuals.spread, 1)
    allowance: Floats = part * residuals.remaining() * (fit.seen < fit.users / 15)
    return allowance


def _users_owed(problem: Problem, fit: Fit, noise: float) -> Floats:
    """To each arm that has had too few to show a tail. Ever rarer tails are looked for."""
    enough = (150 * noise + 100) * max(fit.users / 5000, 1) ** 0.5
    enough = min(enough, problem.horizon / (8 * problem.models))
    return np.where(fit.seen < enough, 1.5 * enough - fit.seen, 0)
