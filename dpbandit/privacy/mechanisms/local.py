"""A local randomiser for vectors: PrivUnitG (Asi, Feldman and Talwar 2022).

A report is a standard normal vector whose component along the user's direction is conditioned to
lie above a threshold with probability p, and below it otherwise. Scaled, it is unbiased. Its
density under any two inputs differs by a factor of at most e^epsilon, so it is pure DP.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpbandit import checks
from dpbandit.core.pausing import Pausing
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel
from dpbandit.numerics.sampling import Sampler
from dpbandit.numerics.vectors import dot, norm
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import add_clipped, checked_input
from dpbandit.privacy.mechanisms.tape import new_tape, tape_input, tape_output
from dpbandit.privacy.release import Calibrated

_BLOCK_FLOATS = 2**16
_LARGEST_EPSILON = 500.0  # a larger finite budget is not spent: e^epsilon must stay finite


class Draws(NamedTuple):
    """A `Randomiser` as compiled code sees it. Round t uses the draws at t % block."""

    normals: Floats  # (block, rows, size)
    components: Floats  # (block,): along the user's direction
    uniforms: Floats  # (block,): to turn a short vector into a random direction
    direction: Floats  # scratch
    clip: float
    deviation: float  # of a report's entries; 0 for no noise
    tape: Floats


class Randomiser(Calibrated, Pausing):
    """Privatises one user's vector, clipped in l2, together with which of `rows` it belongs to.

    NumPy code calls `report`. A `CompiledAgent` keeps `draws` in its state, starts with
    `pause = 0`, sets `pause = randomiser.draw()` in `on_pause`, and calls `randomise` once a round.
    """

    def __init__(
        self,
        rows: int,
        size: int,
        horizon: int,
        *,
        clip: float,
        epsilon: float,
        rng: np.random.Generator,
    ) -> None:
        clip = checks.number("clip", clip, above=0, least=1e-150, most=1e150)
        epsilon = checks.number("epsilon", epsilon, above=0, least=1e-6, infinite=True)
        self.epsilon = epsilon if epsilon == math.inf else min(epsilon, _LARGEST_EPSILON)
        deviation = 0.0 if epsilon == math.inf else clip / _calibrate(self.epsilon).mean
        block = min(_BLOCK_FLOATS // (rows * size) + 1, 1024)
        checks.require_memory("a local randomiser", 8 * (block + 2) * rows * size)
        normals = np.zeros((block, rows, size))
        components, uniforms = np.zeros((2, block))
        tape = new_tape(self, horizon, rows, size, size)
        self.draws = Draws(normals, components, uniforms, np.zeros(size), clip, deviation, tape)
        self._rng, self._sampler = rng, Sampler.seeded(rng)
        self._drawn = 0
        self._charge = Charge(
            name="", noise="local", sensitivity=1.0, scale=1 / self.epsilon, rounds=range(horizon)
        )

    def draw(self) -> int:
        """Draw the next block. Returns the number of rounds that are now provided for."""
        from scipy.special import ndtri_exp

        draws, block = self.draws, len(self.draws.normals)
        if draws.deviation:
            law = _calibrate(self.epsilon)
            self._sampler.normal(draws.normals)
            tails = -self._rng.standard_exponential(block)
            below = self._rng.random(block) < law.chance_below
            inverted = ndtri_exp(tails + np.where(below, law.log_below, law.log_above))
            draws.components[:] = np.where(below, inverted, -inverted)
            self._rng.random(out=draws.uniforms)
        self._drawn += block
        return self._drawn

    def report(self, row: int, vector: ArrayLike) -> Floats:
        """An array whose mean is the clipped vector in that row, and zero in the others."""
        report = np.empty(self.draws.normals.shape[1:])
        index, values = checked_input(row, vector, report.shape)
        self._begin_update()
        if self.rounds == self._drawn:
            self.draw()
        _report(self.draws, index, values, self.rounds, report)
        self._end_update(self.rounds + 1)
        return report


class _Law(NamedTuple):
    """The distribution of the component along the user's direction."""

    log_below: float  # the standard normal's mass below the threshold
    log_above: float
    chance_below: float  # 1 - p
    mean: float


@functools.lru_cache
def _calibrate(epsilon: float) -> _Law:
    """Among thresholds whose p spends exactly epsilon, the one with the largest mean."""
    from scipy.special import log_ndtr

    thresholds = np.linspace(0, math.sqrt(2 * epsilon), 1000)
    below, above = log_ndtr(thresholds), log_ndtr(-thresholds)
    # The density is the normal's, times e^epsilon above the threshold, over this total.
    total = np.logaddexp(below, epsilon + above)
    heights = -(thresholds**2) / 2 - math.log(2 * math.pi) / 2
    means = math.expm1(epsilon) * np.exp(heights - total)
    best = means.argmax()
    return _Law(*map(float, (below[best], above[best], np.exp(below - total)[best], means[best])))


@helper
def randomise(draws: Draws, row: int, vector: Floats, weight: float, t: int, out: Floats) -> None:
    """Write round t's report of `weight * vector`, which belongs to `row`."""
    i, direction = t % len(draws.normals), draws.direction
    for j in range(direction.size):
        direction[j] = 0.0
    add_clipped(direction, vector, weight, draws.clip, 2.0)
    if t < len(draws.tape):
        for other in range(len(out)):
            tape_input(draws.tape[t, other], direction)
            for j in range(0 if other == row else direction.size):
                draws.tape[t, other, j] = 0.0
    along = 1.0
    if draws.deviation:
        length = norm(direction, 2.0) / draws.clip
        if length < 1e-100:  # no direction: any will do, with a fair sign
            direction[0], length = draws.clip, 0.0
        shrink = 1 / norm(direction, 2.0)
        for j in range(direction.size):
            direction[j] *= shrink
        sign = 1.0 if 2 * draws.uniforms[i] < 1 + length else -1.0
        along = sign * draws.components[i] - dot(draws.normals[i, row], direction)
        along *= draws.deviation
    for other in range(len(out)):
        part = along if other == row else 0.0
        for j in range(direction.size):
            out[other, j] = draws.deviation * draws.normals[i, other, j] + part * direction[j]
        if t < len(draws.tape):
            tape_output(draws.tape[t, other], out[other])


@kernel
def _report(draws: Draws, row: int, vector: Floats, t: int, out: Floats) -> None:
    randomise(draws, row, vector, 1.0, t, out)
