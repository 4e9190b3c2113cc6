"""What the linear, logistic and Poisson environments have in common."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core import links
from dpbandit.core.environment import BanditEnv
from dpbandit.core.problem import LINKS, Problem
from dpbandit.core.sparse import Packed, predict_packed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel
from dpbandit.numerics.sampling import Sampler

from .features import Features, draw_rows
from .parameters import Parameters


class SyntheticBandit(BanditEnv):
    """An arm's mean reward is link(<features, parameter> + intercept).

    The defaults are the paper's setting. Each `reset` draws new parameters.

    Args:
        dim: Features in a row.
        arms: Arms. With one, the stream is a plain regression problem.
        horizon: Rounds.
        layout: "per-arm" (one row, a parameter for each arm) or "shared" (a row for each arm,
            one parameter).
        sparsity: Non-zero entries in a parameter, or "dense". By default 5, or dim if less.
        weights: Their values before scaling: "equal" (1), "uniform" (on 0.5 to 1), "normal",
            "decaying" (1, 1/2, 1/3, ...) or a list.
        signed: Whether each gets a random sign.
        support: Where they stand: "random" or "first".
        norm: The lp norm that a parameter is scaled to, or "none". It is the declared radius.
        norm_order: That norm's p.
        reveal_norm: Whether, after `reset`, the declared radius is the drawn parameters' norm.
        intercepts: One number for all arms, or one for each.
        contexts: "normal" (standard), "uniform" (on 0 to 1) or "binary".
        density: The share of ones among binary features.
        correlation: The correlation c between features; for uniform and binary ones, between
            the normal variables behind them.
        correlation_shape: "decaying" (c^|i-j|) or "equal" (c for every pair).
        offset: A number added to every feature.
        offset_spread: Each feature also gets its own fixed offset, uniform within this distance.
        normalise: The p of the lp norm that each row is then divided by, or "none".

    Attributes:
        parameter: The true parameters after `reset`, shaped like an agent's estimate.
    """

    link: ClassVar[str]

    def __init__(
        self,
        *,
        dim: int = 50,
        arms: int = 2,
        horizon: int = 10_000,
        layout: str = "per-arm",
        sparsity: int | str | None = None,
        weights: str | Sequence[float] = "equal",
        signed: bool = False,
        support: str = "random",
        norm: float | str = 1.0,
        norm_order: float | str = 1.0,
        reveal_norm: bool = False,
        intercepts: float | Sequence[float] = 0.0,
        contexts: str = "normal",
        density: float = 0.3,
        correlation: float = 0.0,
        correlation_shape: str = "decaying",
        offset: float = 0.0,
        offset_spread: float = 0.0,
        normalise: float | str = np.inf,
    ) -> None:
        shared = checks.choice("layout", layout, ("per-arm", "shared")) == "shared"
        problem = Problem(dim=dim, arms=arms, horizon=horizon, shared=shared, link=self.link)
        self._parameters = Parameters(
            problem.dim, sparsity, weights, signed, support, norm, norm_order
        )
        self._features = Features.checked(
            contexts, density, correlation, correlation_shape, normalise
        )
        self._reveal_norm = checks.flag("reveal_norm", reveal_norm)
        self._offset = checks.number("offset", offset)
        self._offset_spread = checks.number("offset_spread", offset_spread, least=0)
        self.intercepts = checks.finite("intercepts", intercepts).flatten()
        if len(self.intercepts) not in (1, problem.arms):
            raise InputError(f"intercepts = {intercepts} must be one number or {problem.arms}")

        largest_offset = abs(self._offset) + self._offset_spread
        bound = self._features.bound(problem.dim, largest_offset)
        radius = self._parameters.radius
        reward_bound = self.declared_reward_bound(radius * bound + np.abs(self.intercepts).max())
        problem = dataclasses.replace(
            problem, context_bound=bound, radius=radius, reward_bound=reward_bound
        )
        edge = self._features.edge(problem.dim, largest_offset)
        super().__init__(problem, low=-edge, high=edge)

    def declared_reward_bound(self, prediction_bound: float) -> float:
        """A bound that nearly all rewards keep to."""
        raise NotImplementedError

    def draw_rewards(self, means: Floats) -> Floats:
        raise NotImplementedError

    def setup(self, rng: np.random.Generator) -> None:
        problem = self.problem
        self._models = np.array([self._parameters.draw(rng) for _ in range(problem.models)])
        self._packed = Packed.of(self._models)
        offsets = self._offset + self._offset_spread * rng.uniform(-1, 1, problem.dim)
        self._offsets = offsets if offsets.any() else np.empty(0)
        self._sampler = Sampler.seeded(self.rng)
        if self._reveal_norm:
            radius = max(map(self._parameters.length, self._models))
            self.problem = dataclasses.replace(problem, radius=radius)

    @property
    def parameter(self) -> Floats:
        return np.array(self._models[0] if self.problem.shared else self._models)

    def measures(self, estimate: Floats) -> dict[str, float]:
        """`estimation_error`: the l2 distance from the true parameter, averaged over the arms."""
        if np.size(estimate) != self._models.size:
            return {}
        errors = np.reshape(estimate, self._models.shape) - self._models
        return {"estimation_error": float(np.linalg.norm(errors, axis=1).mean())}

    def draw(self, n: int) -> tuple[Floats, Floats, Floats]:
        problem = self.problem
        rows = np.empty((n * problem.rows, problem.dim))
        draw_rows(self._features, self._offsets, self._sampler, rows)
        predictions = _predictions(self._packed, rows.reshape(n, problem.rows, -1), problem.arms)
        means = links.means(LINKS.index(self.link), predictions + self.intercepts)
        contexts = rows.reshape(n, *problem.context_shape)
        return contexts, means, self.draw_rewards(means)


@kernel
def _predictions(models: Packed, contexts: Floats, arms: int) -> Floats:
    """Row by row, since BLAS would change the last bits with the block's size."""
    predictions = np.empty((len(contexts), arms))
    for i in range(len(contexts)):
        predict_packed(models, contexts[i], predictions[i])
    return predictions
