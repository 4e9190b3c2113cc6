"""The lp ball, for 1 <= p <= inf. `Ball`'s methods serve NumPy code, and the helpers kernels."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel, reduction
from dpbandit.numerics.powers import power
from dpbandit.numerics.vectors import dot, largest, norm


def dual_exponent(p: float) -> float:
    """The q with 1/p + 1/q = 1."""
    if p == 1:
        return math.inf
    return 1.0 if p == math.inf else p / (p - 1)


class Ball(NamedTuple):
    """The points whose lp norm is at most `radius`. Build it with `Ball.of`.

    Each method takes a vector, or an array whose last axis holds vectors, and returns a new array.
    """

    p: float
    q: float
    radius: float

    @classmethod
    def of(cls, p: float | str = 1.0, radius: float = 1.0) -> "Ball":
        order = checks.number("p", p, least=1, infinite=True)
        size = checks.number("radius", radius, above=0, least=1e-30, most=1e30)
        return cls(order, dual_exponent(order), size)

    def argmin(self, gradient: ArrayLike) -> Floats:
        """A point v of the ball with the least <gradient, v>. A zero gradient gives zero."""
        return self._each(_argmin_rows, "gradient", gradient)

    def shrink(self, point: ArrayLike) -> Floats:
        """The point, scaled down into the ball if it lies outside."""
        return self._each(_shrink_rows, "point", point)

    def project(self, point: ArrayLike) -> Floats:
        """The point of the ball that is nearest in Euclidean distance."""
        return self._each(_project_rows, "point", point)

    def _each(self, change: Callable[..., None], key: str, values: ArrayLike) -> Floats:
        array = np.array(checks.finite(key, values), ndmin=1)
        if array.size:
            change(self, array.reshape(-1, array.shape[-1]))
        return array


@helper
def ball_argmin(ball: Ball, gradient: Floats, vertex: Floats) -> None:
    """Write -R sign(g) (|g| / ||g||_q)^(q - 1) into `vertex`, which is another array."""
    top = largest(gradient)
    if top == 0 or ball.p == 1:
        for j in range(vertex.size):
            vertex[j] = 0.0
        for j in range(vertex.size if top > 0 else 0):
            if abs(gradient[j]) == top:
                vertex[j] = -math.copysign(ball.radius, gradient[j])
                break
    elif ball.q == 1:
        for j in range(vertex.size):
            vertex[j] = -math.copysign(ball.radius, gradient[j]) if gradient[j] != 0 else 0.0
    else:
        factor = -ball.radius / _signed_powers(gradient, top, ball.q - 1, vertex) ** (1 / ball.p)
        for j in range(vertex.size):
            vertex[j] *= factor


@helper
def _signed_powers(vector: Floats, top: float, exponent: float, out: Floats) -> float:
    """Write sign(s) |s|^exponent for s = vector / top, and return the sum of |s|^(exponent + 1)."""
    if not 1e-150 < top < 1e150:  # too extreme for the reciprocal and the sum below
        total = 0.0
        for j in range(vector.size):
            share = vector[j] / top
            out[j] = math.copysign(abs(share) ** exponent, share)
            total += out[j] * share
        return total
    unit = 1 / top
    if exponent == 1:
        for j in range(vector.size):
            out[j] = vector[j] * unit
    elif exponent == 2:
        for j in range(vector.size):
            out[j] = vector[j] * unit * abs(vector[j] * unit)
    elif exponent == 0.5:
        for j in range(vector.size):
            out[j] = math.copysign(math.sqrt(abs(vector[j] * unit)), vector[j])
    else:
        for j in range(vector.size):
            out[j] = math.copysign(power(abs(vector[j]) / top, exponent), vector[j])
    return dot(out, vector) * unit


@helper
def ball_shrink(ball: Ball, point: Floats) -> None:
    """Scale a finite point into the ball, in place."""
    if norm(point, ball.p) > ball.radius:
        top = largest(point)
        for j in range(point.size):
            point[j] /= top  # the norm itself may have overflowed
        factor = ball.radius / norm(point, ball.p)
        for j in range(point.size):
            point[j] *= factor


@helper
def ball_project(ball: Ball, point: Floats) -> None:
    """Move a finite point to the nearest one in the ball, in place."""
    if norm(point, ball.p) <= ball.radius:
        return
    if ball.q == 1:
        for j in range(point.size):
            point[j] = min(max(point[j], -ball.radius), ball.radius)
    elif ball.p < 1 + 1e-7:  # closer to 1, the general equation loses its digits
        _soft_threshold(point, ball.radius)
    elif ball.p != 2:
        _solve_multiplier(ball, point)
    ball_shrink(ball, point)


@helper
def _soft_threshold(point: Floats, radius: float) -> None:
    """Michelot's method (1986), on each entry's distance below the largest, to keep its digits."""
    top, depth, before = largest(point), radius, 0
    for _ in range(point.size + 1):
        total, count = _within(point, top, depth)
        if count == before:
            break
        depth, before = (radius + total) / count, count
    for j in range(point.size):
        point[j] = math.copysign(max(depth - (top - abs(point[j])), 0.0), point[j])


@reduction
def _within(point: Floats, top: float, depth: float) -> tuple[float, int]:
    """The sum and the number of the distances below `top` that are less than `depth`."""
    total, count = 0.0, 0
    for j in range(point.size):
        distance = top - abs(point[j])
        total += distance if distance < depth else 0.0
        count += distance < depth
    return total, count


@helper
def _solve_multiplier(ball: Ball, point: Floats) -> None:
    """Bisect on the log of the m for which x + m x^(p - 1) = |point| / R has ||x||_p = 1."""
    log_radius = math.log(ball.radius)
    high = math.log(largest(point)) + math.log(point.size) - log_radius
    low = -40.0
    for _ in range(50):
        middle, total = (low + high) / 2, 0.0
        for j in range(point.size):
            total += math.exp(ball.p * _log_root(point[j], log_radius, middle, ball.p))
        low, high = (middle, high) if total > 1 else (low, middle)
    for j in range(point.size):
        size = ball.radius * math.exp(_log_root(point[j], log_radius, high, ball.p))
        point[j] = math.copysign(size, point[j])


@helper
def _log_root(entry: float, log_radius: float, log_multiplier: float, p: float) -> float:
    """One entry's log x. The equation is convex in it, so Newton's method descends to the root."""
    if entry == 0:
        return -math.inf
    target = math.log(abs(entry)) - log_radius
    root = min(target, (target - log_multiplier) / (p - 1))
    for _ in range(50):
        plain, curved = math.exp(root - target), math.exp(log_multiplier + (p - 1) * root - target)
        step = math.log(plain + curved) * (plain + curved) / (plain + (p - 1) * curved)
        root -= step
        if step < 1e-9:
            break
    return root


@kernel
def _argmin_rows(ball: Ball, rows: Floats) -> None:
    for i in range(len(rows)):
        ball_argmin(ball, rows[i].copy(), rows[i])


@kernel
def _shrink_rows(ball: Ball, rows: Floats) -> None:
    for i in range(len(rows)):
        ball_shrink(ball, rows[i])


@kernel
def _project_rows(ball: Ball, rows: Floats) -> None:
    for i in range(len(rows)):
        ball_project(ball, rows[i])
