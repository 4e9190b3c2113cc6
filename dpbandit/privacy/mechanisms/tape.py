"""The gate of `release` for mechanisms that release throughout, often from compiled code.

A tape has a line for each release and row: the exact statistic, and then the output. An audit
leaves outputs as NaN to record them, or fills them in to force them. Otherwise the tape is empty.
"""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.privacy.release import LISTENER, Calibrated


def new_tape(mechanism: Calibrated, releases: int, rows: int, size: int, outputs: int) -> Floats:
    listener = LISTENER.get()
    if listener is None:
        return np.zeros((0, 0, 0))
    tape: Floats = listener.tape(mechanism, (releases, rows, size + outputs), size)
    return tape


@helper
def tape_input(line: Floats, exact: Floats) -> None:
    for j in range(exact.size):
        line[j] = exact[j]


@helper
def taped(line: Floats, index: int, value: float) -> float:
    """The output to release in place of `value`. Its index counts back from the line's end."""
    if math.isnan(line[index]):
        line[index] = value
    return float(line[index])


@helper
def tape_output(line: Floats, output: Floats) -> None:
    for j in range(output.size):
        output[j] = taped(line, j - output.size, output[j])
