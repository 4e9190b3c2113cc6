"""Mechanisms on the loss's gradient, summed over a stored batch of users.

The gradient is taken at released weights, one row a model, and released offsets, one an arm. A
user adds one clipped term to one row. Replacing the user changes one row by two terms, or two rows
by one term each, which costs half as much. So each call's `rho` pays for all rows together.
"""

import math

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.rule import own
from dpbandit.core.samples import Samples
from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper, kernel
from dpbandit.numerics.vectors import dot
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import add_clipped, clamp
from dpbandit.privacy.selection import gumbel_scale, gumbel_top


class _Mechanism:
    def __init__(self, link: int, clip: float, rng: np.random.Generator) -> None:
        self.link, self.rng = link, rng
        self.clip = checks.number("clip", clip, above=0, least=1e-150, most=1e150)

    def _choice(self, name: str, picks: int, rho: float, rounds: range) -> Charge:
        """Scores that one user moves by at most 2 clip either way, so within 4 clip."""
        span = 4 * self.clip
        scale = gumbel_scale(span, picks, rho)
        return Charge(
            name=name, noise="gumbel", sensitivity=span, scale=scale, rounds=rounds, uses=picks
        )

    def _choose(self, scores: Floats, picks: int, rho: float) -> Ints:
        return gumbel_top(scores, picks, gumbel_scale(4 * self.clip, picks, rho), self.rng)

    def _release(self, name: str, norm: float, rho: float, rounds: range) -> Charge:
        """A sum of terms whose l2 norm is at most `norm`."""
        scale = _deviation(norm, rho)
        return Charge(name=name, noise="gaussian", sensitivity=2 * norm, scale=scale, rounds=rounds)

    def _perturb(self, sums: Floats, norm: float, rho: float) -> Floats:
        return sums + _deviation(norm, rho) * self.rng.standard_normal(sums.shape)


class NoisyGradient(_Mechanism):
    """The summed gradient with Gaussian noise. Each user's term is clipped in l2."""

    def __call__(self, batch: Samples, weights: Floats, offsets: Floats, rho: float) -> Floats:
        sums = _summed(batch, weights, offsets, self.link, self.clip, False)
        return self._perturb(sums, self.clip, rho)

    def charges(self, rho: float, rounds: range) -> list[Charge]:
        return [self._release("gradient", self.clip, rho, rounds)]


class NoisyVertex(_Mechanism):
    """For each row, a signed unit vector chosen to oppose the gradient. Entries are clipped."""

    def __call__(self, batch: Samples, weights: Floats, offsets: Floats, rho: float) -> Floats:
        sums = _summed(batch, weights, offsets, self.link, self.clip, True)
        negative, places = np.divmod(self._choose(np.hstack([-sums, sums]), 1, rho), sums.shape[1])
        vertices = np.zeros_like(sums)
        np.put_along_axis(vertices, places, 1 - 2 * negative, axis=1)
        return vertices

    def charges(self, rho: float, rounds: range) -> list[Charge]:
        return [self._choice("vertex", 1, rho, rounds)]


class Peeling(_Mechanism):
    """A gradient step, cut to its `picks` largest entries (Dwork, Su and Zhang 2021).

    Each entry of a user's term is clipped. `share` of the budget picks the entries, and the rest
    releases their values.
    """

    def __init__(
        self, link: int, clip: float, rng: np.random.Generator, picks: int, share: float
    ) -> None:
        super().__init__(link, clip, rng)
        self.picks = checks.integer("picks", picks, least=1)
        self.share = checks.number("share", share, above=0, below=1)
        self._norm = self.clip * math.sqrt(self.picks)

    def __call__(
        self, batch: Samples, weights: Floats, offsets: Floats, rho: float, step: float
    ) -> Floats:
        """Weights less `step`, a public number, times the summed gradient."""
        moved = weights / step - _summed(batch, weights, offsets, self.link, self.clip, True)
        places = self._choose(np.abs(moved), self.picks, self.share * rho)
        kept = np.take_along_axis(moved, places, axis=1)
        sparse = np.zeros_like(moved)
        values = self._perturb(kept, self._norm, (1 - self.share) * rho)
        np.put_along_axis(sparse, places, step * values, axis=1)
        return sparse

    def charges(self, rho: float, rounds: range) -> list[Charge]:
        return [
            self._choice("support", self.picks, self.share * rho, rounds),
            self._release("kept weights", self._norm, (1 - self.share) * rho, rounds),
        ]


class LineSearch(_Mechanism):
    """For each row, how far to move along a released direction: to where the loss stops falling.

    A user's term is the clipped residual, signed by the way that the move changes the prediction.
    The candidates are the gaps between increasing `edges`. A gap scores 0 if the terms' sum
    changes sign inside it, and otherwise minus the sum's size at the nearer edge. `prior` is each
    gap's logarithmic weight in the exponential mechanism.
    """

    def __init__(
        self, link: int, clip: float, rng: np.random.Generator, edges: Floats, prior: Floats
    ) -> None:
        super().__init__(link, clip, rng)
        self.edges, self.prior = edges, prior

    def __call__(
        self, batch: Samples, weights: Floats, offsets: Floats, rho: float, direction: Floats | None
    ) -> Floats:
        """A length for each row of `direction`, or without one, a move of each arm's offset."""
        along = weights[:0] if direction is None else direction
        sums = _slopes(batch, weights, offsets, self.link, self.clip, self.edges, along)
        scores = -np.maximum(np.maximum(sums[:, :-1], -sums[:, 1:]), 0)
        # Without noise, the prior still settles ties, as for an arm that was never played.
        scores += self.prior * (gumbel_scale(4 * self.clip, 1, rho) + 1e-6 * self.clip)
        gaps = self._choose(scores, 1, rho)[:, 0]
        return (self.edges[gaps] + self.edges[gaps + 1]) / 2

    def charges(self, name: str, rho: float, rounds: range) -> list[Charge]:
        return [self._choice(name, 1, rho, rounds)]


def _deviation(norm: float, rho: float) -> float:
    return 2 * norm / math.sqrt(2 * rho)


@helper
def _prediction(batch: Samples, i: int, weights: Floats, offsets: Floats) -> float:
    arm = batch.arms[i]
    return float(dot(weights[own(arm, len(weights))], batch.rows[i]) + offsets[arm])


@kernel
def _summed(
    batch: Samples, weights: Floats, offsets: Floats, link: int, clip: float, by_entry: bool
) -> Floats:
    sums = np.zeros_like(weights)
    for i in range(len(batch.arms)):
        row, total = batch.rows[i], sums[own(batch.arms[i], len(sums))]
        mean = links.mean(link, _prediction(batch, i, weights, offsets))
        residual = clamp(mean - batch.rewards[i], 1e300)
        if by_entry:
            for j in range(row.size):
                total[j] += clamp(residual * row[j], clip)
        else:
            add_clipped(total, row, residual, clip, 2.0)
    return sums


@kernel
def _slopes(
    batch: Samples,
    weights: Floats,
    offsets: Floats,
    link: int,
    clip: float,
    lengths: Floats,
    direction: Floats,
) -> Floats:
    sums = np.zeros((len(direction) or offsets.size, lengths.size))
    for i in range(len(batch.arms)):
        row, reward = own(batch.arms[i], len(sums)), batch.rewards[i]
        rate = dot(direction[row], batch.rows[i]) if len(direction) else 1.0
        prediction, total = _prediction(batch, i, weights, offsets), sums[row]
        for k in range(lengths.size):
            residual = links.mean(link, prediction + lengths[k] * rate) - reward
            total[k] += clamp(np.sign(rate) * residual, clip)
    return sums
