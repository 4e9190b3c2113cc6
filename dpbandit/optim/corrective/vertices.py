"""Which vertex each of an arm's slots holds: a coordinate, or a dense unit direction."""

import numpy as np
from numpy.typing import NDArray

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.optim.corrective.rounds import UNUSED

Mask = NDArray[np.bool_]


class Vertices:
    def __init__(self, models: int, dim: int, *, dense: bool) -> None:
        self.dim, self.dense = dim, dense
        self.coordinates = np.zeros((models, 0), np.int64)
        self.directions = np.zeros((models, 0, dim if dense else 0))

    def keep(self, active: Mask) -> None:
        """Have as many slots as `active`, and empty the inactive ones."""
        more = active.shape[1] - self.coordinates.shape[1]
        if more:
            fresh = np.zeros((len(active), more, self.directions.shape[2]))
            self.directions = np.concatenate([self.directions, fresh], 1)
            self.coordinates = np.hstack([self.coordinates, np.zeros(fresh.shape[:2], np.int64)])
        self.coordinates[~active] = UNUSED

    def taken(self) -> Mask:
        """Whether each arm has each coordinate already."""
        return self.combine(np.ones(self.coordinates.shape)) > 0

    def holds(self, coordinates: Ints) -> Mask:
        """Whether each arm has its one of these already."""
        held: Mask = (self.coordinates == coordinates[:, None]).any(1)
        return held

    def new_directions(self, gradients: Floats) -> Floats:
        """For each arm, the unit part of a gradient that its vertices cannot express yet."""
        rest = gradients - self.combine((self.directions @ gradients[:, :, None])[:, :, 0])
        unit: Floats = rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-300)
        return unit

    def along(self, vector: Floats) -> Floats:
        """A vector's product with every vertex."""
        products = self.directions @ vector if self.dense else vector[self.coordinates]
        return np.where(self.coordinates == UNUSED, 0, products)

    def combine(self, weights: Floats) -> Floats:
        """Each arm's weighted sum of its vertices."""
        if self.dense:
            return (weights[:, None] @ self.directions)[:, 0]
        sums = np.zeros((len(weights), self.dim))
        arms, slots = np.nonzero(self.coordinates != UNUSED)
        sums[arms, self.coordinates[arms, slots]] = weights[arms, slots]
        return sums
