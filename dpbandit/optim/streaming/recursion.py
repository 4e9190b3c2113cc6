"""The streaming Frank-Wolfe recursion (Han et al. 2022), shared by optimizers and agents."""

from typing import NamedTuple

from dpbandit.core import links
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import inlined
from dpbandit.numerics.vectors import dot
from dpbandit.optim.streaming.oracle import Oracle, private_argmin
from dpbandit.privacy.mechanisms.continual import add_increment


class Recursion(NamedTuple):
    """Several models that step together. Each sample belongs to one of them."""

    estimates: Floats  # (models, dim): w_t
    previous: Floats  # (models, dim): w_{t-1}
    oracle: Oracle
    step: float  # a, in the step size a / (t + a)
    link: int
    scratch: Floats  # (4, dim)


@inlined
def advance(state: Recursion, owner: int, gradient: Floats, earlier: Floats, done: int) -> None:
    """Take sample t = done + 1, given its gradients at the owner's w_t and w_{t-1}.

        u_t     = (1 + t/a) grad f(w_t) - (t/a) grad f(w_{t-1})
        v_t     = private argmin over the ball of <u_1 + ... + u_t, v>
        w_{t+1} = w_t + (v_t - w_t) a / (t + a)

    The paper has a = 1. The other models step too, with u_t = 0, which hides the owner.
    """
    t, a = done + 1, state.step
    increment, vertex = state.scratch[0], state.scratch[1]
    for j in range(increment.size):
        increment[j] = (1 + t / a) * gradient[j] - (t / a) * earlier[j]
    add_increment(state.oracle.sums, owner, increment, 1.0)
    for model in range(len(state.estimates)):
        private_argmin(state.oracle, model, done, vertex)
        estimate, previous = state.estimates[model], state.previous[model]
        for j in range(estimate.size):
            previous[j] = estimate[j]
            estimate[j] += (vertex[j] - estimate[j]) * (a / (t + a))


@inlined
def advance_glm(state: Recursion, owner: int, features: Floats, target: float, done: int) -> None:
    """`advance` on the likelihood of a generalized linear model."""
    gradient, earlier = state.scratch[2], state.scratch[3]
    glm_gradient(state.link, state.estimates[owner], features, target, gradient)
    glm_gradient(state.link, state.previous[owner], features, target, earlier)
    advance(state, owner, gradient, earlier, done)


@inlined
def glm_gradient(link: int, point: Floats, features: Floats, target: float, out: Floats) -> None:
    residual = links.mean(link, dot(point, features)) - target
    for j in range(out.size):
        out[j] = residual * features[j]
