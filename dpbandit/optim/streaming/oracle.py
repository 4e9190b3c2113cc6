"""The private argmin of streaming Frank-Wolfe. It sees data only through a mechanism's release."""

import math
from typing import NamedTuple

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.numerics.vectors import norm
from dpbandit.optim.ball import Ball, ball_argmin, ball_project
from dpbandit.privacy.mechanisms.continual import Sums
from dpbandit.privacy.mechanisms.running import read_sum
from dpbandit.privacy.mechanisms.vertex import choose_vertex

NOISY_VERTEX, EXACT, SMOOTHED = range(3)


class Smoothing(NamedTuple):
    """The public constants of the smoothed argmin, and its moving averages."""

    averages: Floats  # (models, dim): of the released sums
    rate: float  # the newest release's weight in them
    variance: float  # of the privacy noise in one entry of an average
    growth: float  # the sampling variance that a round adds to it
    threshold: float  # in standard deviations of both: smaller entries count as zero
    temperature: float  # in the same unit: what moves an entry by the ball's radius


class Oracle(NamedTuple):
    kind: int
    ball: Ball
    sums: Sums
    smoothing: Smoothing
    scratch: Floats


@inlined
def private_argmin(oracle: Oracle, model: int, t: int, vertex: Floats) -> None:
    """Write one model's v for round t, counted from 0. The argmin ignores the sum's scale."""
    if oracle.kind == NOISY_VERTEX:
        chosen = choose_vertex(oracle.sums, model, t)
        for j in range(vertex.size):
            vertex[j] = 0.0
        vertex[chosen % vertex.size] = oracle.ball.radius * (1 if chosen < vertex.size else -1)
        return
    read_sum(oracle.sums, model, t, oracle.scratch)
    if oracle.kind == EXACT:
        ball_argmin(oracle.ball, oracle.scratch, vertex)
    else:
        _free_argmin(oracle.smoothing, oracle.scratch, model, t, oracle.ball.radius, vertex)
        _pull_inside(oracle.ball, vertex, oracle.scratch)


@inlined
def _free_argmin(
    smoothing: Smoothing, released: Floats, model: int, t: int, radius: float, point: Floats
) -> None:
    """Minimise <average, v> plus l1 and l2 penalties in proportion to the noise, with no ball."""
    average = smoothing.averages[model]
    deviation = math.sqrt(smoothing.variance + smoothing.growth * (t + 1))
    cut, gain = smoothing.threshold * deviation, radius / (smoothing.temperature * deviation)
    for j in range(point.size):
        average[j] = value = average[j] + smoothing.rate * (released[j] - average[j])
        point[j] = gain * (min(max(value, -cut), cut) - value)


@inlined
def _pull_inside(ball: Ball, point: Floats, scratch: Floats) -> None:
    """Bring a point into the ball, so that a far one lands on the exact argmin.

    Projection does so. Where it is slow, mix the point's direction with that argmin instead.
    """
    if ball.p in (1.0, math.inf):
        ball_project(ball, point)
        return
    inside = ball.radius / norm(point, ball.p)
    if inside < 1:
        ball_argmin(ball, point, scratch)
        for j in range(point.size):
            point[j] = inside * inside * point[j] - (1 - inside) * scratch[j]
