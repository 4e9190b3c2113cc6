"""Stacks of small matrices, on which NumPy spends most of its time between calls to LAPACK."""

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import in_place

_SMALL = 40  # rows; LAPACK is quicker beyond


def inverses(matrices: Floats) -> Floats:
    if matrices.shape[1] > _SMALL:
        return np.asarray(np.linalg.inv(matrices), np.float64)
    models, size, _ = matrices.shape
    tableau = np.zeros((models, size, 2 * size))
    tableau[:, :, :size] = matrices
    _eliminate(tableau)
    return tableau[:, :, size:]


def times(matrices: Floats, vectors: Floats) -> Floats:
    products: Floats = np.vecdot(matrices, vectors[:, None])
    return products


def diagonals(matrices: Floats) -> Floats:
    """A view that can be written to, of a C-contiguous stack."""
    return matrices.reshape(len(matrices), -1)[:, :: matrices.shape[1] + 1]


@in_place
def _eliminate(tableau: Floats) -> None:
    """Gauss-Jordan elimination with partial pivoting: (A, 0) becomes (I, the inverse of A)."""
    models, size, width = tableau.shape
    for model in range(models):
        rows = tableau[model]
        for i in range(size):
            rows[i, size + i] = 1.0
        for i in range(size):
            best = i
            for other in range(i + 1, size):
                if abs(rows[other, i]) > abs(rows[best, i]):
                    best = other
            pivot, swapped, factor = rows[i], rows[best], 1 / rows[best, i]
            for j in range(width):
                entry = swapped[j]
                swapped[j] = pivot[j]
                pivot[j] = factor * entry
            for other in range(size):
                row = rows[other]
                weight = row[i]
                if other != i and weight != 0:
                    for j in range(width):
                        row[j] -= weight * pivot[j]
