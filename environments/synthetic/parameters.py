"""The distribution of a synthetic environment's true parameters."""

from collections.abc import Sequence

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats

_SIZES = ("equal", "uniform", "normal", "decaying")
WEIGHT_RANGE = (0.5, 1.0)
_REDRAWS = 50  # parameters that are still alike after these have nothing random in them


class Parameters:
    """How a parameter vector is drawn: see `SyntheticBandit` for each option's meaning."""

    def __init__(
        self,
        dim: int,
        *,
        sparsity: int | str | None,
        weights: str | Sequence[float],
        weight_range: Sequence[float],
        signed: bool,
        support: str,
        norm: float | str,
        norm_order: float | str,
    ) -> None:
        self.dim = dim
        self.kind = checks.choice("weights", weights, _SIZES) if isinstance(weights, str) else None
        if self.kind is None:
            self.sizes = checks.finite("weights", weights).ravel()
            sparsity = len(self.sizes) if sparsity is None else sparsity
        if isinstance(sparsity, str):
            checks.choice("sparsity", sparsity, ("dense",))
            sparsity = dim
        sparsity = min(5, dim) if sparsity is None else sparsity
        self.sparsity = checks.integer("sparsity", sparsity, least=1, most=dim)
        self.range = checks.finite("weight_range", weight_range)
        if self.range.shape != (2,) or self.range[0] > self.range[1] or not self.range.any():
            raise InputError(f"weight_range = {weight_range} must be [low, high], not both zero")
        if self.kind != "uniform" and tuple(self.range) != WEIGHT_RANGE:
            raise InputError('weight_range needs weights = "uniform"')
        if self.kind is not None:
            ranks = np.arange(1.0, self.sparsity + 1)
            largest = np.full_like(ranks, np.abs(self.range).max())
            self.sizes = 1 / ranks if self.kind == "decaying" else largest
        if len(self.sizes) != self.sparsity or not self.sizes.any():
            raise InputError(f"weights = {weights} must be {self.sparsity} numbers, not all zero")
        self.signed = checks.flag("signed", signed)
        self.scattered = checks.choice("support", support, ("random", "first")) == "random"
        if isinstance(norm, str):
            checks.choice("norm", norm, ("none",))
        self.norm = None if norm == "none" else checks.number("norm", norm, above=0)
        self.order = checks.number("norm_order", norm_order, least=1, infinite=True)

    def length(self, vector: Floats) -> float:
        return float(np.linalg.norm(vector, self.order))

    @property
    def radius(self) -> float:
        """A bound on the norm that holds for every draw (for normal weights, for nearly all)."""
        return self.norm or self.length(self.sizes) * (3 if self.kind == "normal" else 1)

    def draw(self, rng: np.random.Generator, models: int, *, distinct: bool) -> Floats:
        """A row for each model. With `distinct`, not all alike, if chance can make them differ."""
        for _ in range(_REDRAWS):
            drawn = np.array([self._vector(rng) for _ in range(models)])
            if not distinct or (drawn != drawn[0]).any():
                break
        return drawn

    def _vector(self, rng: np.random.Generator) -> Floats:
        count, values = self.sparsity, self.sizes
        if self.kind == "uniform":
            values = rng.uniform(self.range[0], self.range[1], count)
        elif self.kind == "normal":
            values = rng.standard_normal(count)
        if self.signed:
            values = values * rng.choice((-1, 1), count)
        if self.norm is not None:
            values = values * (self.norm / self.length(values))
        places = rng.choice(self.dim, count, replace=False) if self.scattered else np.arange(count)
        vector = np.zeros(self.dim)
        vector[places] = values
        return vector
