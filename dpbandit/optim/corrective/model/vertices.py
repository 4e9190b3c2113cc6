"""Which vertex each slot holds, and the second moment of the vertices' values."""

import math

import numpy as np

from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Bools, Floats, Ints
from dpbandit.numerics.matrices import diagonals
from dpbandit.optim.corrective.model.features import Features
from dpbandit.optim.corrective.rounds import UNUSED, Basis

MOST_SLOTS = 320
_COMPONENTS = 48  # that stand for features too many to fit one by one


class Vertices:
    """Slot 0 is the intercept.

    Attributes:
        indices: (models, slots): each slot's vertex, as `Basis` numbers them.
        root: (models, slots, slots): a square root of the second moment of the slots' values, among
            each model's users.
        size: The standard features' root mean square, as `root` last took it in.
        dense: Whether every coordinate is in, or all the leading components.
    """

    def __init__(self, problem: Problem, features: Features) -> None:
        self._features, self.dim, self.size = features, problem.dim, features.size
        self.indicators = problem.arms if problem.shared and problem.arms > 1 else 0
        self._coordinates = self.dim + self.indicators
        self.indices = np.full((problem.models, 1), UNUSED)
        self.directions, self.dense = np.zeros((0, problem.dim)), False
        self.root = np.ones((problem.models, 1, 1))
        self._public_root: Floats | None = None

    def basis(self) -> Basis:
        centre, factor = self._features.centre, self._features.factor
        return Basis(centre, factor, self.indicators, self._height, self.directions, self.indices)

    def kinds(self) -> tuple[Bools, Bools]:
        """The slots that hold features or directions, and those that hold indicators."""
        indicators = (self.indices >= self.dim) & (self.indices < self._coordinates)
        return (self.indices != UNUSED) & ~indicators, indicators

    def taken(self) -> tuple[Ints, Ints]:
        """The models and coordinates that are in."""
        models, slots = ((self.indices != UNUSED) & (self.indices < self._coordinates)).nonzero()
        return models, self.indices[models, slots]

    def add(self, indices: Ints) -> tuple[Ints, Ints]:
        """Give each model one vertex, unless it has that or is full. Returns models and slots."""
        free = self.indices[:, 1:] == UNUSED
        if not free.any(1).all() and free.shape[1] + 1 < MOST_SLOTS:
            self._widen(free.shape[1] + 3)
            return self.add(indices)
        (models,) = (free.any(1) & (self.indices != indices[:, None]).all(1)).nonzero()
        slots = 1 + free.argmax(1)[models]
        self.indices[models, slots] = indices[models]
        return models, slots

    def new_directions(self, gradients: Floats) -> Ints:
        """Number the vertices of the l2 ball that these gradients point to."""
        first = self._coordinates + len(self.directions)
        lengths = np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-300
        self.directions = np.concatenate([self.directions, gradients / lengths])
        return first + np.arange(len(gradients))

    def add_all(self, components: bool) -> None:
        """Add every coordinate, or else the public covariance's leading components."""
        covariance = self._features.covariance if self.indices.shape[1] == 1 else None
        self.dense = True
        if not components:
            self._widen(max(1 + self._coordinates + len(self.directions), self.indices.shape[1]))
            for indices in self.indices[:, 1:]:
                missing = np.ones(self._coordinates + len(self.directions) + 1, np.bool_)
                missing[indices] = missing[self._coordinates :] = False
                indices[np.flatnonzero(indices == UNUSED)[: missing.sum()]] = missing.nonzero()[0]
        if covariance is None:
            return
        variances, axes = np.linalg.eigh(covariance)
        sizes, axes = np.sqrt(variances[::-1].clip(0) + 1e-3), axes[:, ::-1]
        if components:
            self.directions = axes[:, :_COMPONENTS].T.copy()
            self._widen(1 + _COMPONENTS)
            self.indices[:, 1:] = self._coordinates + np.arange(_COMPONENTS)
            diagonals(self.root)[:, 1:] = sizes[:_COMPONENTS]
        else:
            self.root[:, 1 : 1 + self.dim, 1 : 1 + self.dim] = axes * sizes
        self._public_root = self.root[0].copy()

    def drop(self, slots: Bools) -> None:
        self.indices[slots] = UNUSED
        self.root[slots] = self.root.mT[slots] = 0
        diagonals(self.root)[slots] = self.size

    def resize(self) -> bool:
        """Take in the features' latest size, and say whether it was new."""
        if self._features.size == self.size:
            return False
        self.root[:, 1:] *= self._features.size / self.size
        self.size = self._features.size
        return True

    def follow(self, root: Floats) -> None:
        """Go most of the way to a new root: an arm must stay ready for users that it now loses."""
        self.root = root * (7 / 8)
        if self._public_root is not None:
            self.root += self._public_root / 8
        else:
            diagonals(self.root)[:, 1:] += self.size / 8
            self.root[:, 0, 0] += 1 / 8

    def in_features(self, weights: Floats) -> tuple[Floats, Floats]:
        """Slots' weights as a parameter of the given features for each model, and intercepts."""
        count, features = self._coordinates, self._features
        spread = np.zeros((len(weights), count + len(self.directions) + 1))  # the last is UNUSED
        spread[np.arange(len(weights))[:, None], self.indices] = weights
        parameters, intercepts = spread[:, : self.dim], weights[:, 0]
        if len(self.directions):
            parameters = parameters + spread[:, count:-1] @ self.directions
        if self.indicators:
            own = spread[0, self.dim : count]
            intercepts = intercepts + (own - own.mean()) * self._height
        parameters = parameters * features.factor
        return parameters, intercepts - parameters @ features.centre

    @property
    def _height(self) -> float:
        return self.size * math.sqrt(self.indicators)

    def _widen(self, slots: int) -> None:
        before = self.indices.shape[1]
        self.indices, self.root = widened(self.indices, slots), widened(self.root, slots)
        self.indices[:, before:], diagonals(self.root)[:, before:] = UNUSED, self.size


def widened(array: np.ndarray, slots: int) -> np.ndarray:
    """With zeros added, up to `slots` entries along every axis but the first."""
    models, before, *more = array.shape
    wide = np.zeros((models, slots, slots) if more else (models, slots), array.dtype)
    (wide[:, :before, :before] if more else wide[:, :before])[:] = array
    return wide
