"""Rounds in which the best arm leads the others by a gap."""

import math
from collections.abc import Callable

import numpy as np

from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined, kernel
from dpbandit.numerics.sampling import Sampler, fill_normal, fill_uniform
from dpbandit.numerics.vectors import dot

_MOST_TRIES = 1000  # draws for each round that is kept


def redraw_close_rounds(
    rows: Floats, gap: float, predict: Callable[[Floats], Floats], draw: Callable[[int], Floats]
) -> None:
    """Replace each round's rows until its best prediction leads the next by `gap`."""
    for _ in range(_MOST_TRIES):
        second, first = np.partition(predict(rows), -2)[:, -2:].T
        close = first - second < gap
        if not close.any():
            return
        rows[close] = draw(int(close.sum()))
    raise InputError(f"gap = {gap:g} is too wide: hardly any round has such a lead")


def planted_rows(
    parameters: Floats, arms: int, best: float, gap: float, sampler: Sampler
) -> Floats:
    """Unit rows as in Shariff and Sheffet (2018), given each round's parameter.

    One arm, at random, has the prediction `best`. The others are uniform on the part of the sphere
    with predictions from -best to best - gap.
    """
    shortest = np.linalg.norm(parameters, axis=1).min()
    if shortest < best * (1 - 1e-12):
        raise InputError(
            f"best = {best:g} is out of reach: the parameter's l2 norm is {shortest:g}"
        )
    rows = np.empty((len(parameters), arms, parameters.shape[1]))
    if not _plant(rows, parameters, best, gap, sampler):
        raise InputError(f"hardly any row has a prediction from {-best:g} to {best - gap:g}")
    return rows


@kernel
def _plant(rows: Floats, parameters: Floats, best: float, gap: float, sampler: Sampler) -> bool:
    uniform = np.empty(1)
    for t in range(len(rows)):
        parameter = parameters[t]
        for arm in range(rows.shape[1]):
            if not _draw_between(rows[t, arm], parameter, -best, best - gap, sampler):
                return False
        fill_uniform(sampler, uniform)
        row = rows[t, int(uniform[0] * rows.shape[1])]
        # Turn this row in the plane that it spans with the parameter.
        square, now = dot(parameter, parameter), dot(row, parameter)
        across = math.sqrt(max(square - best**2, 0.0) / (square - now**2))
        for j in range(row.size):
            row[j] = across * row[j] + (best - across * now) * parameter[j] / square
    return True


@inlined
def _draw_between(
    row: Floats, parameter: Floats, low: float, high: float, sampler: Sampler
) -> bool:
    for _ in range(_MOST_TRIES):
        fill_normal(sampler, row, 1.0)
        shrink = 1 / math.sqrt(dot(row, row))
        for j in range(row.size):
            row[j] *= shrink
        if low <= dot(row, parameter) <= high:
            return True
    return False
