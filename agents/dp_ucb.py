"""`dp-ucb`: LinUCB on noisy Gram matrices (Shariff and Sheffet 2018)."""

import dataclasses
import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.agent import CompiledAgent
from dpbandit.core.choice import Turn
from dpbandit.core.geometry import LARGEST, Geometry
from dpbandit.core.problem import Problem
from dpbandit.core.rule import Rule, row_index
from dpbandit.core.samples import Samples, keep
from dpbandit.core.seeding import Seed, generator
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper
from dpbandit.numerics.vectors import dot
from dpbandit.privacy import Budget, Ledger, Privacy
from dpbandit.privacy.mechanisms.gram import RunningGram

from .common.epochs import Schedule
from .common.opening import Opening
from .common.ridge import intercepts, lift, padded, slopes, variance
from .common.scales import Scales

_BUFFER_FLOATS = 2**18  # samples wait here until they join the Gram matrices
_CONSTANT = 0.15  # the feature that carries an intercept, relative to a typical row's norm
_LARGE_CONSTANT = 0.5  # the same, where an opening or centred features leave more to the intercepts
_REWARD = 0.7  # a typical reward in z, relative to the same
_FAR_REWARD = (
    0.5  # the farthest of rare rewards in z, likewise: too small to move the clipping much
)


class _State(NamedTuple):
    weights: Floats  # (models, size): the features' weights, then the intercepts
    factors: Floats  # (models, size, size): S, with ||S x|| the bonus; no rows if there is none
    point: Floats  # scratch
    image: Floats  # scratch
    samples: Samples
    geometry: Geometry


@helper
def _score(state: _State, context: Floats, turn: Turn, scores: Floats) -> None:
    for arm in range(scores.size):
        if arm < len(context):
            lift(state.geometry, context, arm, state.point)
        model = row_index(arm, len(state.weights))
        scores[arm] = dot(state.weights[model], state.point)
        if len(state.factors):
            scores[arm] += math.sqrt(variance(state.factors[model], state.point, state.image))


@helper
def _update(state: _State, context: Floats, arm: int, reward: float, t: int) -> None:
    keep(state.samples, context, arm, reward, t)


class DPUCB(CompiledAgent):
    """Releases each model's Gram matrix of z = (features, reward), and plays LinUCB on it.

    It regresses the reward itself under every link. The paper's form is `mechanism="tree"`,
    `clip="worst-case"`, `width="worst-case"` and `shift=2`.

    Args:
        mechanism: "blt" over the releases, or "tree" over the rounds.
        clip: The bound on the norm of z, relative to a typical row's; z then also holds an
            intercept, and its reward is rescaled. With "worst-case", the declared bounds' norm.
        width: The bonus, in standard errors of a prediction at a typical residual, or
            "worst-case" for the confidence bound that the paper's analysis needs.
        shift: The ridge penalty, in units of a bound U on the noise's spectral norm.
        growth: The ratio of the time between releases to the last one. With 1, every round.
    """

    rule = Rule(_score, _update)
    intake = "growing epochs"
    grid: ClassVar[dict[str, list[Any]]] = {
        "clip": [0.2, 0.45, 1],
        "shift": [0.8, 1.25, 4],
        "width": [0.7, 3],
    }
    state: _State

    def __init__(
        self,
        problem: Problem,
        *,
        seed: Seed = None,
        epsilon: float = 1.0,
        delta: float | str | None = None,
        rounds_per_user: int = 1,
        mechanism: str = "blt",
        clip: float | str = 0.45,
        width: float | str = 0.7,
        shift: float = 1.25,
        growth: float = 1.2,
    ) -> None:
        super().__init__(problem, seed=seed)
        budget = Budget.over(problem.horizon, epsilon, delta, rounds_per_user)
        geometry, self._rng = Geometry.of(problem), generator(seed, "privacy")
        self._width = _number_or_worst_case("width", width, least=0)
        self._shift = checks.number("shift", shift, least=0, most=1e12)
        growth = checks.number("growth", growth, least=1, most=100)
        self._typical = geometry.typical * math.sqrt(problem.dim)
        self._rescale(Scales.of(problem, geometry))
        relative_clip = _number_or_worst_case("clip", clip, least=1e-12)
        self._opening = Opening(problem, geometry, budget, wanted=relative_clip is not None)
        if relative_clip is None:  # z = (x, y), which the declared bounds keep within the clip
            self._constant, self._centre, self._reward_weight = 0.0, 0.0, 1.0
            bound = math.hypot(geometry.bound * math.sqrt(problem.dim), problem.reward_bound)
        else:
            large = self._opening.rounds or problem.feature_mean is not None
            self._constant = (_LARGE_CONSTANT if large else _CONSTANT) * self._typical
            bound = relative_clip * self._typical

        first = 2 * problem.models * math.sqrt(problem.dim * (1 / budget.mu**2 + 0.05))
        users = range(len(self._opening.rounds), problem.horizon)
        self._schedule = Schedule(1 if growth == 1 else first, growth, users.stop, users.start)
        if growth == 1:
            self.intake = "every round"
        self._gram = RunningGram(
            problem.models,
            problem.dim + problem.rows + 1,
            len(users),
            self._schedule.refits(),
            clip=bound,
            budget=budget,
            rng=self._rng,
            mechanism=mechanism,
        )
        self._opening.book(Ledger(budget))
        charge = dataclasses.replace(self._gram.charge("Gram matrices"), rounds=users)
        self.privacy = Privacy.of(budget, [*self._opening.charges, charge])
        self._deviation = self._gram.deviation()
        self._epoch = self._schedule.epoch(0)
        size, models = padded(problem.dim + problem.rows), problem.models
        factors = np.zeros((0 if self._width == 0 else models, size, size))
        point, image = np.zeros((2, size))
        self.state = _State(np.zeros((models, size)), factors, point, image, self._open(), geometry)

    def released(self) -> Floats:
        return slopes(self.state.weights, self.state.geometry) / self._scales.slope

    @property
    def intercept(self) -> Floats:
        found = intercepts(self.state.weights, self.state.geometry, self.problem.rows)
        return found / self._scales.slope + self._centre * (self.problem.link == "identity")

    def means(self, predictions: Floats) -> Floats:
        """The regression's own line, which is the link's tangent, kept within the link's range."""
        link = links.of(self.problem)
        if link.code == links.IDENTITY:
            return predictions
        return np.clip(self._centre + self._scales.slope * predictions, link.lowest, link.highest)

    def on_pause(self) -> None:
        samples = self.state.samples
        self.state.geometry.standardise(samples.rows)
        if samples.start in self._opening.rounds:
            geometry, scales = self._opening.release(samples, self._rng)
            self.state = self.state._replace(geometry=geometry)
            self._rescale(scales)
        else:
            self._add(samples)
            if self.rounds == self._epoch.stop:
                self._refit(self._gram.release())
        if self.rounds == self._epoch.stop:
            self._epoch = self._schedule.epoch(self.rounds)
        self.state = self.state._replace(samples=self._open())

    def _rescale(self, scales: Scales) -> None:
        """Set how a reward enters z."""
        self._scales, self._centre = scales, scales.centre
        unit = max(scales.residual / _REWARD, scales.reach / _FAR_REWARD)
        self._reward_weight = self._typical / unit

    def _add(self, samples: Samples) -> None:
        rows, arms, rewards, _ = samples
        indicators = arms[:, None] % self.problem.rows == np.arange(self.problem.rows)
        targets = (rewards.clip(-LARGEST, LARGEST) - self._centre) * self._reward_weight
        vectors = np.column_stack([rows, self._constant * indicators, targets])
        self._gram.add(arms % self.problem.models, vectors)

    def _open(self) -> Samples:
        rounds = range(self.rounds, self._epoch.stop)
        if self.rounds not in self._opening.rounds:
            rounds = rounds[: _BUFFER_FLOATS // self.problem.dim + 1]
        self.pause = rounds.stop if rounds else self.problem.horizon + 1
        return Samples.empty(rounds, self.problem.dim)

    def _refit(self, grams: Floats) -> None:
        """Ridge regression on the released matrices: post-processing."""
        from scipy.linalg import lapack

        size, clip = grams.shape[1] - 1, self._gram.clip
        # U, which the noise's spectral norm exceeds with probability about 1 / horizon.
        tail = math.sqrt(2 * math.log(2 * self.problem.horizon))
        spectral = self._deviation * (math.sqrt(2 * size) + tail)
        ridge = self._shift * spectral + clip**2 / size
        width = self._bonus_width(spectral, ridge)
        units = np.ones(size)
        units[self.problem.dim :] = self._constant
        for model, gram in enumerate(grams):
            root = _shifted_cholesky(gram[:-1, :-1], ridge)
            solution, _ = lapack.dpotrs(root, gram[:-1, -1], lower=True)
            self.state.weights[model, :size] = solution * units / self._reward_weight
            if width:
                inverse, _ = lapack.dtrtri(root, lower=True)
                self.state.factors[model, :size, :size] = width * inverse * units

    def _bonus_width(self, spectral: float, ridge: float) -> float:
        """The factor on ||x|| in the norm of the inverse Gram matrix.

        In the worst case it covers the rewards' noise, the shift's bias and the privacy noise.
        """
        problem, dim = self.problem, self.problem.dim
        if self._width is not None:
            return self._width * max(self._scales.residual, self._scales.reach / 2)
        least, most = max(ridge - spectral, ridge / 2), ridge + spectral
        confidence = 2 * math.log(2 * problem.horizon)
        volume = dim * math.log((most + self.rounds * self._gram.clip**2 / dim) / least)
        noise = self._deviation * (math.sqrt(dim) + math.sqrt(confidence)) / math.sqrt(2 * least)
        return (
            problem.reward_bound * math.sqrt(confidence + volume)
            + self._scales.radius * math.sqrt(most)
            + noise / self._reward_weight
        )


def _number_or_worst_case(key: str, value: float | str, *, least: float) -> float | None:
    if isinstance(value, str):
        checks.choice(key, value, ("worst-case",))
        return None
    return checks.number(key, value, least=least, most=1e12)


def _shifted_cholesky(matrix: Floats, shift: float) -> Floats:
    """The lower factor of matrix + shift I. The shift doubles while that is not definite."""
    from scipy.linalg import lapack

    while True:
        root, failed = lapack.dpotrf(matrix + shift * np.eye(len(matrix)), lower=True)
        if not failed:
            return np.asarray(root)
        shift *= 2
