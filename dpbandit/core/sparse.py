"""Predictions that skip a parameter's zeros."""

from typing import NamedTuple

import numpy as np

from dpbandit.core.rule import own, predict
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import inlined

_PICKING_COST = 6  # of one chosen entry, in entries of a dense product


class Packed(NamedTuple):
    """Parameters, one row a model. With no `places`, `values` has every entry."""

    values: Floats
    places: Ints

    @classmethod
    def of(cls, parameters: Floats) -> "Packed":
        zero = parameters == 0
        width = zero.shape[1] - zero.sum(1).min()
        if _PICKING_COST * width > zero.shape[1]:
            return cls(parameters, np.zeros((0, 0), np.int64))
        places = zero.argsort(kind="stable")[:, :width].copy()
        return cls(parameters[np.arange(len(places))[:, None], places], places)


@inlined
def predict_packed(packed: Packed, context: Floats, scores: Floats) -> None:
    """Like `rule.predict`."""
    values, places = packed
    if len(places) == 0:
        predict(values, context, scores)
        return
    for arm in range(scores.size):
        model, row, total = own(arm, len(values)), context[own(arm, len(context))], 0.0
        for k in range(values.shape[1]):
            total += values[model, k] * row[np.uint64(places[model, k])]
        scores[arm] = total
