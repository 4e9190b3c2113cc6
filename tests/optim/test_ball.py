import numba
import numpy as np
import pytest
from scipy.optimize import minimize

from dpbandit import InputError
from dpbandit.numerics.powers import exp2, power
from dpbandit.optim import Ball

ORDERS = [1, 1.1, 1.5, 2, 3, 4, np.inf]


def solve(objective, p, radius, dim):
    """The minimiser over the ball by SLSQP, on positive and negative parts."""
    inside = {"type": "ineq", "fun": lambda z: 1 - np.sum(np.abs(z / radius) ** p)}
    found = minimize(
        lambda z: objective(z[:dim] - z[dim:]),
        np.full(2 * dim, 0.01),
        method="SLSQP",
        bounds=[(0, radius)] * (2 * dim),
        constraints=[] if p == np.inf else [inside],
        options={"ftol": 1e-13, "maxiter": 500},
    )
    return found.x[:dim] - found.x[dim:]


@pytest.mark.parametrize("p", ORDERS)
def test_argmin_and_projection_agree_with_a_general_solver(p):
    ball = Ball.of(p, 2)
    for vector in 3 * np.random.default_rng(0).standard_normal((3, 5)):
        best = solve(lambda v, g=vector: g @ v, p, 2, 5)
        assert ball.argmin(vector) @ vector == pytest.approx(best @ vector, rel=1e-6)
        assert np.linalg.norm(ball.argmin(vector), p) == pytest.approx(2, rel=1e-11)
        nearest = solve(lambda v, y=vector: np.sum((v - y) ** 2), p, 2, 5)
        # The solver's point may be off by 1e-3, so compare distances: ours is in the ball, and
        # no further than the solver's.
        projected, nearest = ball.project(vector), nearest * min(1, 2 / np.linalg.norm(nearest, p))
        assert np.linalg.norm(projected, p) <= 2 * (1 + 1e-12)
        ours, theirs = np.linalg.norm([projected - vector, nearest - vector], axis=1)
        assert theirs - 1e-5 <= ours <= theirs + 1e-9


@pytest.mark.parametrize("p", [1 + 1e-12, 1.001, 1e6, *ORDERS])
@pytest.mark.parametrize("size", [1e-320, 1e-200, 1e200, 5e307])
def test_nothing_overflows(p, size):
    ball, direction = Ball.of(p), np.array([3.0, -1, 0, 2])
    assert ball.argmin(size * direction) == pytest.approx(ball.argmin(direction), abs=1e-9)
    if size > 1:
        assert ball.shrink(size * direction) == pytest.approx(ball.shrink(direction))
        far = ball.project(size * direction)
        assert far @ direction == pytest.approx(-ball.argmin(direction) @ direction, rel=1e-4)


@pytest.mark.parametrize("p", ORDERS)
def test_zero_and_inner_points_stay(p):
    ball, inner = Ball.of(p), [[0.1, -0.2], [0.0, 0.3]]
    assert not ball.argmin([0, 0]).any()
    assert ball.shrink(inner).tolist() == ball.project(inner).tolist() == inner


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"p = 0\.5"):
        Ball.of(0.5)
    with pytest.raises(InputError, match=r"gradient\[1\] is nan"):
        Ball.of(2).argmin([1, np.nan])


def test_powers_agree_with_numpy():
    both = numba.njit(lambda base, exponent: (power(base, exponent), exp2(-exponent)))
    rng = np.random.default_rng(0)
    bases, exponents = 10 ** rng.uniform(-6, 1, 2000), rng.uniform(0.01, 20, 2000)
    found = np.array(list(map(both, bases, exponents))).T
    np.testing.assert_allclose(found, [bases**exponents, 2**-exponents], rtol=1e-12)
    assert both(0.0, 0.001)[0] == 0
    assert both(1.0, 1e12) == (1, 0)
