"""The distribution of a synthetic environment's true parameters."""

from collections.abc import Sequence

import numpy as np

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats

_SIZES = ("equal", "uniform", "normal", "decaying")


class Parameters:
    """How a parameter vector is drawn: see `SyntheticBandit` for each option's meaning."""

    def __init__(
        self,
        dim: int,
        sparsity: int | str | None,
        weights: str | Sequence[float],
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
        if self.kind is not None:
            ranks = np.arange(1.0, self.sparsity + 1)
            self.sizes = 1 / ranks if self.kind == "decaying" else np.ones_like(ranks)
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

    def draw(self, rng: np.random.Generator) -> Floats:
        count, values = self.sparsity, self.sizes
        if self.kind == "uniform":
            values = rng.uniform(0.5, 1, count)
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
