"""The checks on samples that users pass to an optimizer."""

import math

from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel
from dpbandit.numerics.vectors import all_finite, largest


def checked_samples(features: ArrayLike, targets: ArrayLike, dim: int) -> tuple[Floats, Floats]:
    """Finite feature rows of length `dim`, and a target for each."""
    rows, values = _writable("features", features), _writable("targets", targets)
    if values.ndim != 1 or rows.shape != (len(values), dim):
        raise InputError(
            f"features of shape {rows.shape} and targets of shape {values.shape} do not fit: "
            f"each sample is {dim} features and one target"
        )
    if not _are_finite(rows, values):
        checks.finite("features", rows)
        checks.finite("targets", values)
    return rows, values


def _writable(key: str, values: ArrayLike) -> Floats:
    """Numba compiles anew for a read-only array. `np.require` costs more than a sample's step."""
    array = checks.floats(key, values)
    return array if array.flags.writeable else array.copy()


@kernel
def _are_finite(rows: Floats, targets: Floats) -> bool:
    return all_finite(rows) and math.isfinite(largest(targets))
