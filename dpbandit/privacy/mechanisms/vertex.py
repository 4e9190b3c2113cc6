"""A noisy choice, after every round, among the signed vertices of the l1 ball."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dpbandit.numerics.arrays import Floats, Ints
from dpbandit.numerics.jit import helper, kernel
from dpbandit.numerics.sampling import Sampler
from dpbandit.numerics.vectors import largest
from dpbandit.privacy.accounting.budget import Budget
from dpbandit.privacy.accounting.charge import Charge
from dpbandit.privacy.mechanisms.clipping import checked_clip
from dpbandit.privacy.mechanisms.continual import Continual, Sums
from dpbandit.privacy.mechanisms.tape import tape_input, taped


class VertexChoice(Continual):
    """For each row's running sum S, the vertex v with the best -<S, v> plus Laplace noise.

    Vertex j is +e_j and vertex size + j is -e_j, so the sign is part of the noisy choice. Vectors
    are clipped in their largest entry, and a replaced user moves the scores within an interval of
    length 4 clip. Round t, from 0, has noise of scale b sqrt(t + 2), and is pure DP.

    NumPy code calls `add` once a round. For compiled code see `Continual` and `choose_vertex`.
    """

    def __init__(
        self,
        rows: int,
        size: int,
        horizon: int,
        *,
        clip: float,
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(rows, size, horizon)
        self._sampler = Sampler.seeded(rng)
        clip = checked_clip(clip, budget)
        group = budget.rounds_per_user
        most = min(group, self.horizon)
        # At least the sum of min(t + 1, group)^2 / (t + 2), over group^2.
        uses = (most - 1) / (2 * most) + math.log((self.horizon + 1.5) / (most + 0.5))
        uses *= (most / group) ** 2
        self._charge = Charge(
            name="",
            noise="laplace",
            sensitivity=4 * clip,
            scale=4 * clip * math.sqrt(uses / (2 * budget.rho)),
            rounds=range(self.horizon),
            uses=uses,
        )
        self._allocate(2 * self.shape[1], 1, 0, clip, math.inf)

    def add(self, row: int, vector: ArrayLike) -> Ints:
        """Take one round's vector into one row, and release every row's vertex."""
        return choose_all(self.sums, self._take(row, vector))

    def _fill(self, noise: Floats) -> None:
        self._sampler.uniform(noise)


@helper
def choose_vertex(sums: Sums, row: int, t: int) -> int:
    """One row's vertex in round t.

    Each vertex has a uniform number, the chance of noise above its own. The logarithm that turns
    it into Laplace noise is taken only if that noise could win with the best of all scores.
    """
    total, tails = sums.totals[row], sums.noise[t % len(sums.noise), row]
    size, top, scale = total.size, largest(total), sums.scale * math.sqrt(t + 2)
    winner, best, cutoff = 0, -math.inf, 1.0
    for vertex in range(2 * size):
        if tails[vertex] <= cutoff:
            score = -total[vertex] if vertex < size else total[vertex - size]
            if scale > 0:
                score += scale * _laplace_with_tail(tails[vertex])
            if score > best:
                winner, best = vertex, score
                if best > top:
                    cutoff = math.exp((top - best) / scale) / 2
    if t < len(sums.tape):
        tape_input(sums.tape[t, row], total)
        return int(taped(sums.tape[t, row], -1, float(winner)))
    return winner


@helper
def _laplace_with_tail(tail: float) -> float:
    return -math.log(2 * tail) if tail < 0.5 else math.log(2 - 2 * tail)


@kernel
def choose_all(sums: Sums, t: int) -> Ints:
    vertices = np.empty(len(sums.totals), np.int64)
    for row in range(len(vertices)):
        vertices[row] = choose_vertex(sums, row, t)
    return vertices
