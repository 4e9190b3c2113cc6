"""Predictions that skip a parameter's zeros."""

from typing import NamedTuple

import numpy as np

from dpbandit.core.rule import predict, row_index
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import inlined

_GATHER_COST = 6  # of one chosen entry, in entries of a dense product


class Packed(NamedTuple):
    """Parameters, one row a model. With no `indices`, `values` has every entry."""

    values: Floats
    indices: Ints

    @classmethod
    def of(cls, parameters: Floats) -> "Packed":
        zero = parameters == 0
        width = zero.shape[1] - zero.sum(1).min()
        if _GATHER_COST * width > zero.shape[1]:
            return cls(parameters, np.zeros((0, 0), np.int64))
        indices = zero.argsort(kind="stable")[:, :width].copy()
        return cls(parameters[np.arange(len(indices))[:, None], indices], indices)


@inlined
def predict_packed(packed: Packed, context: Floats, scores: Floats) -> None:
    """Like `rule.predict`."""
    values, indices = packed
    if len(indices) == 0:
        predict(values, context, scores)
        return
    for arm in range(scores.size):
        model, row, total = row_index(arm, len(values)), context[row_index(arm, len(context))], 0.0
        for k in range(values.shape[1]):
            total += values[model, k] * row[np.uint64(indices[model, k])]
        scores[arm] = total
