"""The checks on samples that users pass to an optimizer."""

from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.arrays import Floats
from dpbandit.checks import InputError


def checked_samples(features: ArrayLike, targets: ArrayLike, dim: int) -> tuple[Floats, Floats]:
    """Finite feature rows of length `dim`, and a target for each."""
    rows, values = checks.finite("features", features), checks.finite("targets", targets)
    if values.ndim != 1 or rows.shape != (len(values), dim):
        raise InputError(
            f"features of shape {rows.shape} and targets of shape {values.shape} do not fit: "
            f"each sample is {dim} features and one target"
        )
    return _writable(rows), _writable(values)


def _writable(array: Floats) -> Floats:
    """Numba compiles anew for a read-only array. `np.require` costs more than a sample's step."""
    return array if array.flags.writeable else array.copy()


def require_room(samples: int, horizon: int) -> None:
    if samples > horizon:
        raise InputError(f"this optimizer was built for {horizon} samples")
