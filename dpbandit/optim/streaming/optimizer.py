"""Private Frank-Wolfe optimizers that release an estimate after every sample."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.problem import Problem
from dpbandit.core.seeding import Seed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import bind, kernel
from dpbandit.optim.bounds import CLIPS, Bounds
from dpbandit.optim.online import OnlineOptimizer
from dpbandit.optim.streaming.method import Method
from dpbandit.optim.streaming.recursion import Recursion, advance, advance_glm
from dpbandit.privacy import Budget


class StreamingFrankWolfe(OnlineOptimizer):
    """The continual-release optimizer of Han et al. (2022): DP-POFW at p = 1, else DP-TOFW.

    It minimises an expected loss over an lp ball with two gradients and O(dim) work a sample.
    All estimates together are (epsilon, delta)-DP when one sample is replaced.

    Args:
        dim: Parameters.
        horizon: The most samples that it will take.
        p, radius: The ball, with 1 <= p <= inf.
        epsilon, delta: The budget. By default delta is min(1e-5, 0.1 / horizon).
        link: The built-in loss: "identity" (least squares), "logistic" or "poisson".
        gradient: Your own loss instead, as `gradient(w, *sample)`. It must keep no state.
        seed: For tests and studies. A seed that is known, or used twice, voids the guarantee.
        context_bound, reward_bound: Bounds on a feature's and a target's absolute value.
        context_norm: A bound on a feature row's dual norm, if one is known.
        mechanism: "laplace" (a noisy vertex; p = 1 only), "tree" or "blt" (a noisy running sum),
            or "paper", which is "laplace" at p = 1 and else "tree".
        clip: The bound enforced on each increment, in the mechanism's norm. It is a number, or
            "worst-case" (L + 2 beta radius), "wide" (residuals up to the reward bound pass),
            "tight" (it nearly always binds) or "auto" (tight for least squares, else wide). With
            your own gradient, "worst-case" is 1 + 2 radius and the others are 1.
        step: The a in the step size a / (t + a).
        temperature: 0 for the exact argmin, 1 for the tuned smoothing, more for a steadier and
            slower one. It has no effect on a noisy vertex.

    Attributes:
        privacy: The guarantee, and the mechanism that pays for it.
        rounds: Samples taken so far.
    """

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        p: float | str = 1.0,
        radius: float = 1.0,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        link: str = "identity",
        gradient: Callable[..., ArrayLike] | None = None,
        seed: Seed = None,
        context_bound: float = 1.0,
        reward_bound: float = 1.0,
        context_norm: float | None = None,
        mechanism: str = "paper",
        clip: float | str = "worst-case",
        step: float = 1.0,
        temperature: float = 0.0,
    ) -> None:
        self.problem = problem = Problem(
            dim=dim,
            arms=1,
            horizon=horizon,
            link=link,
            context_bound=context_bound,
            reward_bound=reward_bound,
            radius=radius,
        )
        if gradient is not None and not callable(gradient):
            raise InputError(f"gradient = {checks.shown(gradient)} must be a function")
        if gradient is not None and isinstance(clip, str) and clip in CLIPS:
            clip = 1 + 2 * problem.radius if clip == "worst-case" else 1.0
        method = Method(
            Bounds.of(problem, p, context_norm),
            Budget.over(problem.horizon, epsilon, delta),
            seed,
            mechanism=mechanism,
            clip=clip,
            step=step,
            temperature=temperature,
        )
        self.privacy, self._state, self._noise = method.privacy, method.state, method.noise
        self._gradient = gradient
        self.on_pause()

    @property
    def estimate(self) -> Floats:
        """A copy of the released estimate."""
        return np.array(self._state.estimates[0])

    def update(self, *sample: Any) -> None:
        """Take one sample: (x, y), or whatever your gradient takes. A refusal changes nothing."""
        if self._gradient is None:
            if len(sample) != 2:
                raise InputError(f"update takes features and a target, not {len(sample)} values")
            super().update_many([sample[0]], [sample[1]])
            return
        self._require_room(1)
        gradients = [
            self._checked_gradient(self._gradient(points[0].copy(), *sample))
            for points in (self._state.estimates, self._state.previous)
        ]
        self._take(1, *gradients)

    def update_many(self, features: ArrayLike, targets: ArrayLike) -> None:
        """`update` on each row and its target in turn, in a compiled loop."""
        if self._gradient is not None:
            raise InputError("update_many serves the built-in losses; call update for each sample")
        super().update_many(features, targets)

    def _checked_gradient(self, gradient: ArrayLike) -> Floats:
        values = checks.finite("gradient", gradient)
        if values.shape != (self.problem.dim,):
            raise InputError(
                f"the gradient has shape {values.shape}; it must be {(self.problem.dim,)}"
            )
        return values.copy()  # the function may reuse its array

    def on_pause(self) -> None:
        self.pause = self._noise.draw()

    def _bind(self) -> Callable[..., None]:
        if self._gradient is None:
            return bind(_advance_rows, self._state, np.empty((1, 1)), np.empty(1), 0)
        return bind(_advance_once, self._state, np.empty(1), np.empty(1), 0)


class SmoothedFrankWolfe(StreamingFrankWolfe):
    """The same recursion with a BLT sum, a smaller clip and a smoothed argmin: far more accurate.

    It takes the options of `StreamingFrankWolfe`, with other defaults for these four.
    """

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        mechanism: str = "blt",
        clip: float | str = "auto",
        step: float = 5.0,
        temperature: float = 1.0,
        **options: Any,
    ) -> None:
        options.update(mechanism=mechanism, clip=clip, step=step, temperature=temperature)
        super().__init__(dim, horizon, **options)


@kernel
def _advance_rows(state: Recursion, rows: Floats, targets: Floats, done: int) -> None:
    for i in range(len(rows)):
        advance_glm(state, 0, rows[i], targets[i], done + i)


@kernel
def _advance_once(state: Recursion, gradient: Floats, earlier: Floats, done: int) -> None:
    advance(state, 0, gradient, earlier, done)
