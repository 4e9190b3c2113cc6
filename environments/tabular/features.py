"""Every row's context, kept compactly: a category takes one index, however many levels it has."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints

from .columns import Encoded
from .scaling import fitted_scale

MAX_FEATURES = 20_000
MAX_COVARIANCE_FEATURES = 2_000
_BAND = 64
_CHUNK_FLOATS = 2**20
Singles = NDArray[np.float32]


class Features:
    """Contexts, built a column at a time. The last feature is a constant 1."""

    def __init__(self, columns: Iterable[Encoded], rows: int) -> None:
        self.rows = rows
        self.names: list[str] = []
        self._bands: list[tuple[slice | list[int], Singles]] = []  # positions, and their numbers
        self._indicators: list[NDArray[np.int16]] = []  # where each row has a 1
        pending: dict[int, Singles] = {}
        for _, names, number, indicator in columns:
            first = len(self.names)
            self.names += names
            require_room(len(self.names), 0)
            if number is not None:
                pending[first] = number
                first += 1
            if indicator is not None:  # -1 points at the constant, which is 1 anyway
                positions = np.where(indicator < 0, -1, first + indicator)
                self._indicators.append(positions.astype(np.int16))
            if len(pending) == _BAND:
                self._add_band(pending)
        self._add_band(pending)
        self.names.append("constant")

    def _add_band(self, pending: dict[int, Singles]) -> None:
        """Store some columns row by row, as rounds read them."""
        if positions := list(pending):
            run = slice(positions[0], positions[-1] + 1)
            band = np.array(list(pending.values())).T.copy()
            self._bands.append((run if run.stop - run.start == len(positions) else positions, band))
        pending.clear()
        pa.default_memory_pool().release_unused()  # the cells that the numbers came from

    def contexts(self, rows: Ints) -> Floats:
        contexts = (np.zeros if self._indicators else np.empty)((len(rows), len(self.names)))
        for positions, band in self._bands:
            contexts[:, positions] = band.take(rows, axis=0)
        each = np.arange(len(rows))
        for indicator in self._indicators:
            contexts[each, indicator.take(rows)] = 1
        contexts[:, -1] = 1
        return contexts


def require_room(features: int, rows: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(
            f"the table has {features:,} features; the limit is {MAX_FEATURES:,}. "
            "Choose columns with features or drop"
        )
    checks.require_memory("the table", 4 * features * rows)


def principal_components(features: Features, count: int, public: Ints) -> Features:
    """The leading principal components of the public rows' contexts, each scaled as a column."""
    checks.require_memory(
        "components", 32 * len(public) * len(features.names) + 16 * count * features.rows
    )
    sample = features.contexts(public)
    rows, step = features.rows, max(1, _CHUNK_FLOATS // len(features.names))
    with threadpool_limits(1):  # sums depend on the number of threads
        _, spreads, axes = np.linalg.svd(sample - sample.mean(0), full_matrices=False)
        rank = int((spreads > 1e-5 * spreads[0]).sum())
        if count > rank:
            raise InputError(
                f"components = {count} is more than the {rank} directions in which the "
                f"{len(public):,} public rows vary; ask for fewer, or raise public_rows"
            )
        axes = axes[:count]
        axes *= np.sign(axes[np.arange(count), np.abs(axes).argmax(1)])[:, None]
        scores = np.empty((count, rows))
        for start in range(0, rows, step):
            chunk = np.arange(start, min(start + step, rows))
            scores[:, chunk] = axes @ features.contexts(chunk).T
    columns = [
        Encoded("", (f"component {i + 1}",), fitted_scale(score[public])(score))
        for i, score in enumerate(scores)
    ]
    return Features(columns, rows)


def moments(features: Features, public: Ints) -> tuple[Floats | None, Floats | None]:
    """The mean and the covariance of the public rows' contexts, where they can be had."""
    dim = len(features.names)
    if len(public) < 2:
        return None, None
    chunks = np.array_split(public, -(-len(public) * dim // _CHUNK_FLOATS))
    mean = np.sum([features.contexts(rows).sum(0) for rows in chunks], axis=0) / len(public)
    if dim > MAX_COVARIANCE_FEATURES:
        return mean, None
    scatter = np.zeros((dim, dim))
    with threadpool_limits(1):
        for rows in chunks:
            centred = features.contexts(rows) - mean
            scatter += centred.T @ centred
    return mean, scatter / (len(public) - 1)
