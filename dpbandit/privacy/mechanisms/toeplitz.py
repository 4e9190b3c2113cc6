"""The buffered linear Toeplitz (BLT) mechanism (Dvijotham et al. 2024).

In effect it adds independent noise to the increments convolved with c, where c_0 = 1 and
c_k = sum_j weights_j decays_j^(k - 1), and then undoes the convolution.
"""

import math

import numpy as np

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import kernel

_SPACING = 3.0  # between quadrature nodes; closer ones gain under 1%
_STRIP = 512  # coordinates whose buffers stay in the fastest cache together


class Toeplitz:
    """Turns independent Gaussian noise into a running sum's. Any parameters are private.

    Attributes:
        uses: ||c||^2 over the horizon: the number of plain releases that would cost as much.
            For a `group` of rounds it is the cost of the first ones over group^2. Those are the
            worst only if c is positive and decreasing, as that of `square_root` is.
        vectors: How many vectors `correlate` keeps between calls.
    """

    def __init__(self, weights: Floats, decays: Floats, horizon: int, group: int = 1) -> None:
        self.weights, self.decays = weights, decays
        self._horizon = horizon
        self.vectors = len(decays) + 1
        logs, most = np.log(decays), min(group, horizon)
        # Row n: each buffer's part of c_1 + ... + c_n.
        partial = weights * (np.expm1(np.outer(np.arange(most + 1), logs)) / np.expm1(logs))
        rates = np.add.outer(logs, logs)
        geometric_sums = np.expm1((horizon - most) * rates) / np.expm1(rates)
        arriving = np.sum((1 + partial[:-1].sum(axis=1)) ** 2)
        self.uses = float(arriving + partial[-1] @ geometric_sums @ partial[-1]) / group**2

    @classmethod
    def square_root(cls, horizon: int, lag: float = 1.0, group: int = 1) -> "Toeplitz":
        """Close to the square-root factorization, the best Toeplitz one for the worst prefix.

        Its c_k is the mean of l^k for l = 1 / (1 + e^x), where x has density
        1 / (2 pi cosh(x / 2)). Each buffer is one node of the trapezoid rule for that mean.

        A `lag` stretches c in time. That adds noise which changes from round to round, and removes
        some of what persists: a gain for a reader who averages over that many rounds.
        """
        nodes = np.arange(-0.5, -math.log(horizon / lag) - _SPACING, -_SPACING)
        masses = _SPACING / (2 * math.pi * np.cosh(nodes / 2))
        decays = (1 + np.exp(nodes)) ** (-1 / lag)
        return cls(masses * decays, decays, horizon, group)

    def worst_variance(self) -> float:
        """The variance of the last round's noise, the largest, for independent noise of variance 1.

        The buffers evolve by a matrix that is symmetric after scaling, so the response to one
        draw is a constant plus a geometric sequence for each of its eigenvalues.
        """
        roots = np.sqrt(self.weights)
        gaps, vectors = np.linalg.eigh(np.diag(1 - self.decays) + np.outer(roots, roots))
        parts = (roots @ vectors) ** 2 / gaps
        parts, ratios = np.append(parts, 1 - parts.sum()), np.append(1 - gaps, 1.0)
        products = np.outer(ratios, ratios)
        sums = np.full_like(products, self._horizon)
        np.divide(1 - products**self._horizon, 1 - products, out=sums, where=products != 1)
        return float(parts @ sums @ parts)

    def correlate(self, noise: Floats, memory: Floats, done: int) -> None:
        """Change the noise of the rounds after `done`, one row a round, in place."""
        _correlate(noise, memory, self.weights, self.decays)


@kernel
def _correlate(noise: Floats, memory: Floats, weights: Floats, decays: Floats) -> None:
    """n_t = z_t - sum_j a_j M_j and M_j <- l_j M_j + n_t. The memory's last row sums the n_t."""
    for start in range(0, noise.shape[1], _STRIP):
        stop = start + _STRIP
        for i in range(len(noise)):
            row, total = noise[i, start:stop], memory[-1, start:stop]
            for k in range(len(weights)):
                buffer, weight = memory[k, start:stop], weights[k]
                for j in range(row.size):
                    row[j] -= weight * buffer[j]
            for k in range(len(decays)):
                buffer, decay = memory[k, start:stop], decays[k]
                for j in range(row.size):
                    buffer[j] = decay * buffer[j] + row[j]
            for j in range(row.size):
                row[j] = total[j] = total[j] + row[j]
