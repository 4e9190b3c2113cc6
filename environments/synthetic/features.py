"""The distribution of a synthetic environment's feature rows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core.problem import Problem
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, in_place
from dpbandit.numerics.sampling import Sampler
from dpbandit.numerics.vectors import norm

KINDS = ("normal", "uniform", "binary", "truncated", "sphere", "ball")
_NORMAL, _UNIFORM, _BINARY, _TRUNCATED, _SPHERE, _BALL = range(len(KINDS))


class Law(NamedTuple):
    """The part of a row's distribution that compiled code draws."""

    kind: int
    density: float
    correlation: float
    equal_correlation: bool
    order: float  # of the norm that a row is divided by; 0 for none


class Features:
    """How a round's rows are drawn: see `SyntheticBandit` for each option's meaning."""

    def __init__(
        self,
        problem: Problem,
        *,
        contexts: str,
        density: float,
        truncation: float,
        correlation: float,
        correlation_shape: str,
        covariance: ArrayLike | None,
        arm_correlation: float,
        normalise: float | str,
    ) -> None:
        self._rows, self._dim = problem.rows, problem.dim
        kind = KINDS.index(checks.choice("contexts", contexts, KINDS))
        shape = checks.choice("correlation_shape", correlation_shape, ("decaying", "equal"))
        self.law = Law(
            kind,
            checks.number("density", density, above=0, most=1),
            checks.number("correlation", correlation, least=0 if shape == "equal" else -1, most=1),
            shape == "equal",
            _order(normalise, kind),
        )
        self._truncation = checks.number("truncation", truncation, above=0)
        self._arm_correlation = checks.number("arm_correlation", arm_correlation, least=0, most=1)
        if self._arm_correlation and not problem.shared:
            raise InputError('arm_correlation needs a row for each arm: layout = "shared"')
        if covariance is not None and (kind != _NORMAL or correlation):
            raise InputError('covariance needs contexts = "normal" and no correlation')
        self._root = None if covariance is None else _square_root(covariance, problem.dim)

    @property
    def independent(self) -> bool:
        """Whether the normal variables behind the features are all independent."""
        return not (self.law.correlation or self._arm_correlation or self._root is not None)

    def bound(self, offset: float) -> float:
        """A bound on an entry, for offsets up to `offset`. It is soft for plain normal rows."""
        return self._bound(offset, math.sqrt(2 * math.log(max(self._dim, 2))))

    def edge(self, offset: float) -> float:
        """A bound that no entry passes."""
        return self._bound(offset, 40)

    def _bound(self, offset: float, deviations: float) -> float:
        if self.law.order:
            return 1.0
        if self.law.kind == _NORMAL:
            largest = 1.0 if self._root is None else np.linalg.norm(self._root, axis=1).max()
            return offset + deviations * float(largest)
        return offset + (self._truncation if self.law.kind == _TRUNCATED else 1.0)

    def draw(self, rounds: int, offsets: Floats, sampler: Sampler) -> Floats:
        """Rows of shape (rounds, rows, dim). Empty `offsets` stand for zeros."""
        law, shape = self.law, (rounds, self._rows, self._dim)
        if law.kind > _BINARY or self._root is not None or self._arm_correlation:
            rows = self._shaped(self._normal(rounds, sampler), sampler)
        elif law.kind == _NORMAL or law.correlation:
            rows = _normal_rows(law, shape, sampler)
        else:
            sampler.uniform(rows := np.empty(shape))
        _finish_rows(law, offsets, rows.reshape(-1, self._dim))
        return rows

    def _normal(self, rounds: int, sampler: Sampler) -> Floats:
        """The normal variables behind the features."""
        share = self._arm_correlation
        shape = rounds, self._rows + bool(share), self._dim
        rows = _normal_rows(self.law._replace(kind=_NORMAL), shape, sampler)
        if share:
            rows = math.sqrt(share) * rows[:, :1] + math.sqrt(1 - share) * rows[:, 1:]
        if self._root is not None:
            rows = (rows.reshape(-1, self._dim) @ self._root).reshape(rows.shape)
        return rows

    def _shaped(self, rows: Floats, sampler: Sampler) -> Floats:
        """Normal rows as rows of this kind. Binary ones are still uniform."""
        kind = self.law.kind
        if kind >= _SPHERE:
            radii = np.ones(rows.shape[:2])
            if kind == _BALL:
                sampler.uniform(radii)
            lengths = np.sqrt(np.einsum("ijk,ijk->ij", rows, rows))
            rows *= (radii ** (1 / self._dim) / lengths)[..., None]
        elif kind != _NORMAL:
            from scipy.special import ndtr, ndtri

            rows = ndtr(rows)
            if kind == _TRUNCATED:
                cut, tail = self._truncation, ndtr(-self._truncation)
                rows = ndtri(tail + (1 - 2 * tail) * rows).clip(-cut, cut)
        return rows


def _order(normalise: float | str, kind: int) -> float:
    """The p of the norm that divides a row, or 0. The kinds with their own bound keep it."""
    if (
        isinstance(normalise, str)
        and checks.choice("normalise", normalise, ("none", "inf")) == "none"
    ):
        return 0.0
    order = checks.number("normalise", normalise, least=1, infinite=True)
    if kind >= _TRUNCATED and order < math.inf:
        raise InputError(f"contexts = {KINDS[kind]!r} are not normalised; leave out normalise")
    return order if kind < _TRUNCATED else 0.0


def _square_root(covariance: ArrayLike, dim: int) -> Floats:
    matrix = checks.finite("covariance", covariance)
    if matrix.shape != (dim, dim) or not np.allclose(matrix, matrix.T):
        raise InputError(f"covariance must be a symmetric matrix of {dim} by {dim}, as dim says")
    values, vectors = np.linalg.eigh(matrix)
    if values[0] < -1e-10 * values[-1] or values[-1] <= 0:
        raise InputError(
            f"covariance has the eigenvalue {values[0]:g}; it must be positive semidefinite, "
            "and not zero"
        )
    root: Floats = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    return root


def _normal_rows(law: Law, shape: tuple[int, int, int], sampler: Sampler) -> Floats:
    """Correlated rows each take one more number, which their entries have in common."""
    drawn = np.empty((*shape[:2], shape[2] + bool(law.correlation)))
    sampler.normal(drawn)
    if not law.correlation:
        return drawn
    rows = np.ascontiguousarray(drawn[..., :-1])
    _correlate_rows(law, rows.reshape(-1, shape[2]), drawn[..., -1].flatten())
    return rows


@in_place
def _correlate_rows(law: Law, rows: Floats, common: Floats) -> None:
    for i in range(len(rows)):
        _correlate(law, rows[i], common[i])


@helper
def _correlate(law: Law, row: Floats, common: float) -> None:
    """Correlate normal entries. Other kinds come out uniform on (0, 1): a Gaussian copula."""
    correlation = law.correlation
    if law.equal_correlation:
        for j in range(row.size):
            row[j] = math.sqrt(correlation) * common + math.sqrt(1 - correlation) * row[j]
    else:
        previous, fresh = common, math.sqrt(1 - correlation**2)
        for j in range(row.size):
            row[j] = previous = correlation * previous + fresh * row[j]
    if law.kind != _NORMAL:
        for j in range(row.size):
            row[j] = math.erfc(-row[j] / math.sqrt(2)) / 2


@helper
def _finish(law: Law, offsets: Floats, row: Floats) -> None:
    if law.kind == _BINARY:
        for j in range(row.size):
            row[j] = 1.0 if row[j] < law.density else 0.0
    for j in range(offsets.size):
        row[j] += offsets[j]
    length = norm(row, law.order) if law.order else 0.0
    if length > 0:
        shrink = 1 / length
        for j in range(row.size):
            row[j] *= shrink


@in_place
def _finish_rows(law: Law, offsets: Floats, rows: Floats) -> None:
    for i in range(len(rows)):
        _finish(law, offsets, rows[i])
