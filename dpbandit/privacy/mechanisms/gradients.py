"""Mechanisms on the loss's gradient, summed over a stored batch of users.

The gradient is taken at released weights, one row a model, and released offsets, one an arm. A
user adds one clipped term to one row. Replacing the user changes one row by two terms, or two rows
by one term each, which costs half as much. So one charge pays for all rows together.

A mechanism's `charges` go into a ledger, and its `release` takes them from the booked epoch.
"""

import math

import numpy as np

from dpbandit import checks
from dpbandit.core import links
from dpbandit.core.rule import row_index
from dpbandit.core.samples import Samples
from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel
from dpbandit.numerics.vectors import dot
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.accounting.ledger import Epoch
from dpbandit.privacy.mechanisms.clipping import add_clipped, clamp
from dpbandit.privacy.release import noisy, noisy_top


class _Mechanism:
    def __init__(self, link: int, clip: float, rng: np.random.Generator) -> None:
        self.link, self.rng = link, rng
        self.clip = checks.number("clip", clip, above=0, least=1e-150, most=1e150)

    def _choice(self, name: str, mu: float, rounds: range, picks: int = 1) -> Charge:
        """Scores that one user moves by at most 2 clip either way, so within 4 clip."""
        return Charge.gumbel(name, 4 * self.clip, mu, rounds, picks)


class NoisyGradient(_Mechanism):
    """The summed gradient with Gaussian noise. Each user's term is clipped in l2."""

    def charges(self, mu: float, rounds: range) -> list[Charge]:
        return [Charge.gaussian("gradient", 2 * self.clip, mu, rounds)]

    def release(self, epoch: Epoch, batch: Samples, weights: Floats, offsets: Floats) -> Floats:
        sums = _summed(batch, weights, offsets, self.link, self.clip, False)
        return noisy(sums, epoch.take("gradient"), self.rng)


class NoisyVertex(_Mechanism):
    """For each row, a signed unit vector chosen to oppose the gradient. Entries are clipped."""

    def charges(self, mu: float, rounds: range) -> list[Charge]:
        return [self._choice("vertex", mu, rounds)]

    def release(self, epoch: Epoch, batch: Samples, weights: Floats, offsets: Floats) -> Floats:
        sums = _summed(batch, weights, offsets, self.link, self.clip, True)
        chosen = noisy_top(np.hstack([-sums, sums]), epoch.take("vertex"), self.rng)
        negative, indices = np.divmod(chosen, sums.shape[1])
        vertices = np.zeros_like(sums)
        np.put_along_axis(vertices, indices, 1 - 2 * negative, axis=1)
        return vertices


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

    def charges(self, mu: float, rounds: range) -> list[Charge]:
        sensitivity = 2 * self.clip * math.sqrt(self.picks)
        return [
            self._choice("support", mu * math.sqrt(self.share), rounds, self.picks),
            Charge.gaussian("kept weights", sensitivity, mu * math.sqrt(1 - self.share), rounds),
        ]

    def release(
        self, epoch: Epoch, batch: Samples, weights: Floats, offsets: Floats, step: float
    ) -> Floats:
        """Weights less `step`, a public number, times the summed gradient."""
        moved = weights / step - _summed(batch, weights, offsets, self.link, self.clip, True)
        indices = noisy_top(np.abs(moved), epoch.take("support"), self.rng)
        kept = np.take_along_axis(moved, indices, axis=1)
        values, sparse = noisy(kept, epoch.take("kept weights"), self.rng), np.zeros_like(moved)
        np.put_along_axis(sparse, indices, step * values, axis=1)
        return sparse


class LineSearch(_Mechanism):
    """For each row, how far to move along a released direction: to where the loss stops falling.

    A user's term is the clipped residual, signed by the way that the move changes the prediction.
    The candidates are the gaps between increasing `edges`. A gap scores 0 if the terms' sum
    changes sign inside it, and otherwise minus the sum's size at the nearer edge. `prior` is each
    gap's logarithmic weight in the exponential mechanism.
    """

    def __init__(
        self,
        name: str,
        link: int,
        clip: float,
        rng: np.random.Generator,
        edges: Floats,
        prior: Floats,
    ) -> None:
        super().__init__(link, clip, rng)
        self.name, self.edges, self.prior = name, edges, prior

    def charges(self, mu: float, rounds: range) -> list[Charge]:
        return [self._choice(self.name, mu, rounds)] if mu else []

    def release(
        self,
        epoch: Epoch,
        batch: Samples,
        weights: Floats,
        offsets: Floats,
        direction: Floats | None = None,
    ) -> Floats:
        """A length for each row of `direction`, or without one, a move of each arm's offset."""
        along, charge = weights[:0] if direction is None else direction, epoch.take(self.name)
        sums = _slopes(batch, weights, offsets, self.link, self.clip, self.edges, along)
        scores = -np.maximum(np.maximum(sums[:, :-1], -sums[:, 1:]), 0)
        # Without noise, the prior still settles ties, as for an arm that was never played.
        scores += self.prior * (charge.scale + 1e-6 * self.clip)
        gaps = noisy_top(scores, charge, self.rng)[:, 0]
        return (self.edges[gaps] + self.edges[gaps + 1]) / 2


@helper
def _prediction(batch: Samples, i: int, weights: Floats, offsets: Floats) -> float:
    arm = batch.arms[i]
    return float(dot(weights[row_index(arm, len(weights))], batch.rows[i]) + offsets[arm])


@kernel
def _summed(
    batch: Samples, weights: Floats, offsets: Floats, link: int, clip: float, by_entry: bool
) -> Floats:
    sums = np.zeros_like(weights)
    for i in range(len(batch.arms)):
        row, total = batch.rows[i], sums[row_index(batch.arms[i], len(sums))]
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
        row, reward = row_index(batch.arms[i], len(sums)), batch.rewards[i]
        rate = dot(direction[row], batch.rows[i]) if len(direction) else 1.0
        prediction, total = _prediction(batch, i, weights, offsets), sums[row]
        for k in range(lengths.size):
            residual = links.mean(link, prediction + lengths[k] * rate) - reward
            total[k] += clamp(np.sign(rate) * residual, clip)
    return sums
