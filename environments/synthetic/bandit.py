"""What the linear, logistic and Poisson environments have in common."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.checks import InputError
from dpbandit.core import links
from dpbandit.core.environment import BanditEnv, Drawn
from dpbandit.core.problem import LINKS, Problem
from dpbandit.core.sparse import Packed, predict_packed
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel
from dpbandit.numerics.sampling import Sampler

from .change import Change
from .features import Features
from .gaps import planted_rows, redraw_close_rounds
from .parameters import WEIGHT_RANGE, Parameters
from .traffic import Traffic

Matrix = Sequence[Sequence[float]]


class _Model(NamedTuple):
    parameters: Floats  # (`Problem.models`, dim)
    packed: Packed
    intercepts: Floats


class SyntheticBandit(BanditEnv):
    """An arm's mean reward is link(<features, parameter> + intercept).

    The defaults are the paper's setting. Each `reset` draws new parameters.

    Args:
        dim: Features in a row.
        arms: Arms. With one, the stream is a plain regression problem.
        horizon: Rounds.
        layout: "per-arm" (one row, a parameter for each arm) or "shared" (a row for each arm,
            one parameter).
        sparsity: Non-zero entries in a parameter, or "dense". By default 5, or dim if less.
        weights: Their values before scaling: "equal" (1), "uniform", "normal", "decaying"
            (1, 1/2, 1/3, ...) or a list.
        weight_range: [low, high] of uniform weights.
        signed: Whether each gets a random sign. With the default weights and a dim up to 5 they
            get one anyway, where nothing else would tell the arms apart.
        support: Where they stand: "random" or "first".
        norm: The lp norm that a parameter is scaled to, or "none". It is the declared radius.
        norm_order: That norm's p.
        parameter: The parameter itself, in place of a draw: a row for each arm, or one if shared.
        reveal_norm: Whether, after `reset`, the declared radius is the drawn parameters' norm.
        intercepts: One number for all arms, or one for each.
        contexts: "normal" (standard), "uniform" (on 0 to 1), "binary", "truncated" (standard
            normal within `truncation`), or uniform on the unit "sphere" or in the unit "ball".
        truncation: The bound on truncated normal features.
        density: The share of ones among binary features.
        correlation: The correlation c between features; for other kinds than normal, between
            the normal variables behind them.
        correlation_shape: "decaying" (c^|i-j|) or "equal" (c for every pair).
        covariance: The covariance matrix of normal rows, in place of `correlation`.
        arm_correlation: The correlation of one feature between any two arms' rows.
        offset: A number added to every feature.
        offset_spread: Each feature also gets its own fixed offset, uniform within this distance.
        normalise: The p of the lp norm that each row is then divided by, or "none".
            Truncated rows and those on the sphere or in the ball are left as they are.
        fixed_arms: Whether every round repeats the first round's rows; or those rows.
        gap: The least lead of the best arm's prediction. Closer rounds are drawn again.
        best: On the sphere, one arm has this prediction and the rest have from -best to
            best - gap, as in Shariff and Sheffet (2018).
        change: "none"; "switch" to new parameters; "swap", where each arm takes the parameter and
            intercept of the one before it; or a straight "drift" to new ones at the horizon.
        change_at: Rounds before the change. By default half the horizon, or 0 for a drift.
        availability: The chance that an arm is on offer in a round. One always is.
        users: Each round's user is drawn from this many people. By default nobody returns.
        render_mode: Only None.

    Attributes:
        parameter: The true parameters of the coming round, shaped like an agent's estimate.
    """

    link: ClassVar[str]

    def __init__(
        self,
        *,
        dim: int = 50,
        arms: int = 2,
        horizon: int = 10_000,
        layout: str = "per-arm",
        sparsity: int | str | None = None,
        weights: str | Sequence[float] = "equal",
        weight_range: Sequence[float] = WEIGHT_RANGE,
        signed: bool = False,
        support: str = "random",
        norm: float | str = 1.0,
        norm_order: float | str = 1.0,
        parameter: Sequence[float] | Matrix | None = None,
        reveal_norm: bool = False,
        intercepts: float | Sequence[float] = 0.0,
        contexts: str = "normal",
        density: float = 0.3,
        truncation: float = 1.0,
        correlation: float = 0.0,
        correlation_shape: str = "decaying",
        covariance: Matrix | None = None,
        arm_correlation: float = 0.0,
        offset: float = 0.0,
        offset_spread: float = 0.0,
        normalise: float | str = np.inf,
        fixed_arms: bool | Matrix = False,
        gap: float = 0.0,
        best: float | None = None,
        change: str = "none",
        change_at: int | None = None,
        availability: float = 1.0,
        users: int | None = None,
        render_mode: None = None,
    ) -> None:
        shared = checks.choice("layout", layout, ("per-arm", "shared")) == "shared"
        problem = Problem(dim=dim, arms=arms, horizon=horizon, shared=shared, link=self.link)
        self.intercepts = for_each_arm("intercepts", intercepts, problem.arms)
        self._must_differ = problem.models > 1 and np.ptp(self.intercepts) == 0
        self._parameters = Parameters(
            problem.dim,
            sparsity=sparsity,
            weights=weights,
            weight_range=weight_range,
            signed=signed,
            support=support,
            norm=norm,
            norm_order=norm_order,
        )
        if self._must_differ and sparsity is None and self._parameters.kind == "equal":
            self._parameters.signed |= self._parameters.sparsity == problem.dim
        self._given = (
            None
            if parameter is None
            else _matrix("parameter", parameter, problem.models, problem.dim)
        )
        self._features = Features(
            problem,
            contexts=contexts,
            density=density,
            truncation=truncation,
            correlation=correlation,
            correlation_shape=correlation_shape,
            covariance=covariance,
            arm_correlation=arm_correlation,
            normalise=normalise,
        )
        self._traffic = Traffic(problem.arms, availability, users)
        self._reveal_norm = checks.flag("reveal_norm", reveal_norm)
        self._offset = checks.number("offset", offset)
        self._offset_spread = checks.number("offset_spread", offset_spread, least=0)
        largest_offset = abs(self._offset) + self._offset_spread
        bound, edge = self._features.bound(largest_offset), self._features.edge(largest_offset)

        self._change = Change(problem, change, change_at)
        self._gap = checks.number("gap", gap, least=0)
        self._best = (
            None if best is None else checks.number("best", best, above=0, least=self._gap / 2)
        )
        if self._gap and problem.arms == 1:
            raise InputError("a gap needs at least two arms")
        plain_sphere = contexts == "sphere" and self._features.independent and not largest_offset
        if best is not None and not (shared and plain_sphere and problem.dim > 1):
            raise InputError(
                'best needs layout = "shared", contexts = "sphere" and dim of 2 or more, '
                "with no correlation or offset"
            )
        self._given_rows = None
        if not isinstance(fixed_arms, bool | np.bool_):
            self._given_rows = _matrix("fixed_arms", fixed_arms, problem.arms, problem.dim)
            bound = edge = float(np.abs(self._given_rows).max())
            if self._gap or best is not None:
                raise InputError("gap and best cannot change the rows that fixed_arms gives")
        self._fixed_arms = self._given_rows is not None or bool(fixed_arms)
        if self._fixed_arms and not shared:
            raise InputError('fixed_arms needs a row for each arm: layout = "shared"')

        radius = self._parameters.radius
        if self._given is not None:
            radius = max(*map(self._parameters.length, self._given), radius * self._change.draws)
        reward_bound = self.declared_reward_bound(radius * bound + np.abs(self.intercepts).max())
        problem = dataclasses.replace(
            problem, context_bound=bound, radius=radius, reward_bound=reward_bound
        )
        super().__init__(problem, low=-edge, high=edge, render_mode=render_mode)

    def declared_reward_bound(self, prediction_bound: float) -> float:
        """A bound that nearly all rewards keep to."""
        raise NotImplementedError

    def draw_rewards(self, means: Floats) -> Floats:
        raise NotImplementedError

    def setup(self, rng: np.random.Generator) -> None:
        problem = self.problem
        first = last = self._drawn_parameters(rng) if self._given is None else self._given
        offsets = self._offset + self._offset_spread * rng.uniform(-1, 1, problem.dim)
        self._offsets = offsets if offsets.any() else np.empty(0)
        self._first = self._last = _Model(first, Packed.of(first), self.intercepts)
        if self._change.kind == "swap":
            last = np.roll(first, 1, axis=0)
            self._last = _Model(last, Packed.of(last), np.roll(self.intercepts, 1))
        elif self._change.draws:
            last = self._drawn_parameters(rng)
            self._last = _Model(last, Packed.of(last), self.intercepts)
        self._sampler = Sampler.seeded(self.rng)
        self._fixed_rows = self._given_rows
        if self._fixed_arms and self._fixed_rows is None:
            self._fixed_rows = self._fresh_rows(1)[0]
        self._traffic.setup(self.rng)
        if self._reveal_norm:
            radius = max(map(self._parameters.length, (*first, *last)))
            self.problem = dataclasses.replace(problem, radius=radius)

    @property
    def parameter(self) -> Floats:
        progress = self._change.progress(self.rounds_played, 1)
        models = _between(self._first.parameters, self._last.parameters, progress)
        return models[0] if self.problem.shared else models

    def measures(self, estimate: Floats) -> dict[str, float]:
        """`estimation_error`: the l2 distance from the true parameter, averaged over the arms."""
        truth = np.atleast_2d(self.parameter)
        if np.size(estimate) != truth.size:
            return {}
        errors = np.reshape(estimate, truth.shape) - truth
        return {"estimation_error": float(np.linalg.norm(errors, axis=1).mean())}

    def draw(self, n: int) -> Drawn:
        fixed = self._fixed_rows
        rows = self._fresh_rows(n) if fixed is None else np.tile(fixed, (n, 1, 1))
        means = links.means(LINKS.index(self.link), self._predictions(rows))
        drawn = rows.reshape(n, *self.problem.context_shape), means, self.draw_rewards(means)
        details = self._traffic.draw(n)
        return (*drawn, details) if details else drawn

    def _drawn_parameters(self, rng: np.random.Generator) -> Floats:
        return self._parameters.draw(rng, self.problem.models, distinct=bool(self._must_differ))

    def _fresh_rows(self, n: int) -> Floats:
        """The rows of the next n rounds, with shape (n, `Problem.rows`, dim)."""
        if self._best is not None:
            progress = self._change.progress(self.rounds_drawn, n)
            parameters = _between(self._first.parameters, self._last.parameters, progress)
            return planted_rows(parameters, self.problem.arms, self._best, self._gap, self._sampler)
        draw = functools.partial(self._features.draw, offsets=self._offsets, sampler=self._sampler)
        rows = draw(n)
        if self._gap:
            redraw_close_rounds(rows, self._gap, self._predictions, draw)
        return rows

    def _predictions(self, rows: Floats) -> Floats:
        """Each arm's linear prediction in the next rounds, given their rows."""
        first, last, arms = self._first, self._last, self.problem.arms
        before = _products(first.packed, rows, arms) + first.intercepts
        if last is first:
            return before
        after = _products(last.packed, rows, arms) + last.intercepts
        return _between(before, after, self._change.progress(self.rounds_drawn, len(rows)))


def for_each_arm(key: str, value: ArrayLike, arms: int) -> Floats:
    """One number for all arms, or one for each."""
    values = checks.finite(key, value).flatten()
    if len(values) not in (1, arms):
        raise InputError(f"{key} = {value!s} must be one number or {arms}")
    return values


def _matrix(key: str, value: object, rows: int, dim: int) -> Floats:
    matrix = np.array(checks.finite(key, value), ndmin=2)
    if matrix.shape != (rows, dim):
        raise InputError(
            f"{key} has shape {matrix.shape}; dim, arms and layout call for {(rows, dim)}"
        )
    if not matrix.any():
        raise InputError(f"{key} is all zero")
    return matrix


def _between(first: Floats, last: Floats, progress: Floats) -> Floats:
    return (1 - progress) * first + progress * last


@kernel
def _products(models: Packed, contexts: Floats, arms: int) -> Floats:
    """Row by row, since BLAS would change the last bits with the block's size."""
    predictions = np.empty((len(contexts), arms))
    for i in range(len(contexts)):
        predict_packed(models, contexts[i], predictions[i])
    return predictions
