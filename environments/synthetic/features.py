"""The distribution of a synthetic environment's feature rows."""

import math
from typing import NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel
from dpbandit.numerics.sampling import Sampler, fill_normal, fill_uniform
from dpbandit.numerics.vectors import norm

KINDS = ("normal", "uniform", "binary")
_NORMAL, _UNIFORM, _BINARY = range(len(KINDS))


class Features(NamedTuple):
    """How a row is drawn: see `SyntheticBandit` for each option's meaning."""

    kind: int
    density: float
    correlation: float
    equal_correlation: bool
    order: float  # of the norm that a row is divided by; 0 for none

    @classmethod
    def checked(
        cls, kind: str, density: float, correlation: float, shape: str, normalise: float | str
    ) -> "Features":
        if isinstance(normalise, str):
            checks.choice("normalise", normalise, ("none", "inf"))
        equal = checks.choice("correlation_shape", shape, ("decaying", "equal")) == "equal"
        return cls(
            KINDS.index(checks.choice("contexts", kind, KINDS)),
            checks.number("density", density, above=0, most=1),
            checks.number("correlation", correlation, least=0 if equal else -1, most=1),
            equal,
            0.0
            if normalise == "none"
            else checks.number("normalise", normalise, least=1, infinite=True),
        )

    def bound(self, dim: int, offset: float) -> float:
        """A bound on an entry, for offsets up to `offset`. It is soft for plain normal rows."""
        if self.order:
            return 1.0
        return offset + (math.sqrt(2 * math.log(max(dim, 2))) if self.kind == _NORMAL else 1.0)

    def edge(self, dim: int, offset: float) -> float:
        """A bound that no entry passes."""
        soft = self.kind == _NORMAL and not self.order
        return offset + 40 if soft else self.bound(dim, offset)


@kernel
def draw_rows(features: Features, offsets: Floats, sampler: Sampler, rows: Floats) -> None:
    """Fill the rows. Empty `offsets` stand for zeros."""
    common = np.empty(1)
    for i in range(len(rows)):
        row = rows[i]
        if features.kind == _NORMAL or features.correlation != 0:
            fill_normal(sampler, row, 1.0)
        else:
            fill_uniform(sampler, row)
        if features.correlation != 0:
            fill_normal(sampler, common, 1.0)
            _correlate(features, row, common[0])
        _finish(features, offsets, row)


@helper
def _correlate(features: Features, row: Floats, common: float) -> None:
    """Correlate normal entries. Other kinds come out uniform on (0, 1): a Gaussian copula."""
    correlation = features.correlation
    if features.equal_correlation:
        for j in range(row.size):
            row[j] = math.sqrt(correlation) * common + math.sqrt(1 - correlation) * row[j]
    else:
        previous, fresh = common, math.sqrt(1 - correlation**2)
        for j in range(row.size):
            row[j] = previous = correlation * previous + fresh * row[j]
    if features.kind != _NORMAL:
        for j in range(row.size):
            row[j] = math.erfc(-row[j] / math.sqrt(2)) / 2


@helper
def _finish(features: Features, offsets: Floats, row: Floats) -> None:
    if features.kind == _BINARY:
        for j in range(row.size):
            row[j] = 1.0 if row[j] < features.density else 0.0
    for j in range(offsets.size):
        row[j] += offsets[j]
    length = norm(row, features.order) if features.order else 0.0
    if length > 0:
        shrink = 1 / length
        for j in range(row.size):
            row[j] *= shrink
