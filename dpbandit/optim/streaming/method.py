"""From options to a streaming Frank-Wolfe method: its mechanism, its clip and its smoothing."""

import math

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.problem import LINKS
from dpbandit.core.seeding import Seed, generator
from dpbandit.optim.bounds import Bounds
from dpbandit.optim.streaming.oracle import EXACT, NOISY_VERTEX, SMOOTHED, Oracle, Smoothing
from dpbandit.optim.streaming.recursion import Recursion
from dpbandit.privacy import Budget, Privacy, RunningSum, VertexChoice
from dpbandit.privacy.mechanisms.generalized import noise_order


class Method:
    """The state of the recursion, with the mechanism that draws its noise.

    See `StreamingFrankWolfe` for the options.
    """

    noise: RunningSum | VertexChoice

    def __init__(
        self,
        bounds: Bounds,
        budget: Budget,
        seed: Seed,
        *,
        mechanism: str,
        clip: float | str,
        step: float,
        temperature: float,
    ) -> None:
        problem, ball = bounds.problem, bounds.ball
        shape = models, dim = problem.models, problem.dim
        mechanism = _checked_mechanism(mechanism, ball.p)
        step = checks.number("step", step, least=1, most=1e6)
        temperature = checks.number("temperature", temperature, least=0, most=1e6)
        checks.require_memory("streaming Frank-Wolfe", 8 * dim * (4 * models + 5))

        order = {"laplace": math.inf, "tree": noise_order(ball.q, dim), "blt": 2.0}[mechanism]
        clip = bounds.clip(clip, order, bounds.increment)
        rng = generator(seed, "privacy")
        # A sum takes some multiple of this many rounds to rise out of its noise.
        lag = max(1.0, min(1.3 * models * math.sqrt(dim) / budget.mu, problem.horizon / 10))
        smoothing = Smoothing(np.zeros(shape), 1.0, 0.0, 0.0, 0.0, 0.0)
        if mechanism == "laplace":
            kind = NOISY_VERTEX
            self.noise = VertexChoice(*shape, problem.horizon, clip=clip, budget=budget, rng=rng)
        else:
            kind = SMOOTHED if temperature > 0 else EXACT
            self.noise = RunningSum(
                *shape,
                problem.horizon,
                clip=clip,
                budget=budget,
                rng=rng,
                mechanism=mechanism,
                order=order,
                lag=lag if kind == SMOOTHED and mechanism == "blt" else 1.0,
            )
            if kind == SMOOTHED:
                smoothing = _smoothing(self.noise, bounds, lag, temperature)

        oracle = Oracle(kind, ball, self.noise.sums, smoothing, np.zeros(dim))
        link = LINKS.index(problem.link)
        self.state = Recursion(
            np.zeros(shape), np.zeros(shape), oracle, step, link, np.zeros((4, dim))
        )
        released = "vertices" if kind == NOISY_VERTEX else "running gradient sums"
        self.privacy = Privacy.of(budget, [self.noise.charge(released)])


def _checked_mechanism(mechanism: str, p: float) -> str:
    if checks.choice("mechanism", mechanism, ("paper", "laplace", "tree", "blt")) == "paper":
        return "laplace" if p == 1 else "tree"
    if mechanism == "laplace" and p != 1:
        raise InputError(f"mechanism = 'laplace' needs p = 1, not {p:g}; the nearest is 'tree'")
    return mechanism


def _smoothing(noise: RunningSum, bounds: Bounds, lag: float, temperature: float) -> Smoothing:
    """Constants tuned on one family of problems. They affect accuracy alone."""
    (models, dim), sums, p = noise.shape, noise.sums, bounds.ball.p
    increment = bounds.typical(sums.clip, sums.order)
    entry = dim ** (-2 / sums.order)  # the square of an entry of a flat vector of norm 1
    if noise.mechanism == "blt":
        variance = 0.75 * sums.scale**2 / lag
    else:
        variance = 0.5 * noise.worst_deviation() ** 2 * dim * entry
    return Smoothing(
        averages=np.zeros(noise.shape),
        rate=1 / (2.5 * lag),
        variance=variance,
        growth=increment**2 * entry / models**3,  # more would starve a rarely played arm
        threshold=0.65 * math.sqrt(2 * math.log(dim)) if p < 2 else 0.0,
        temperature=max(temperature, 1e-12) * 8 * 5 ** (1 / p),
    )
