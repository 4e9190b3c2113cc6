"""The binary tree mechanism (Dwork et al. 2010; Chan, Shi and Song 2011)."""

from dpbandit.numerics.arrays import Floats
from dpbandit.numerics.jit import helper, kernel


class Tree:
    """Turns independent noise into a running sum's: round t has a node for each 1 bit of t.

    Attributes:
        uses: The nodes that one round enters, which is the number of levels. For a `group` of
            rounds it is their worst cost over group^2, since a short node cannot hold them all.
        vectors: How many vectors `correlate` keeps between calls.
    """

    def __init__(self, horizon: int, group: int = 1) -> None:
        self.vectors, most = horizon.bit_length(), min(group, horizon)
        lengths = [2**level for level in range(self.vectors)]
        self.uses = sum(most // n * n**2 + (most % n) ** 2 for n in lengths) / group**2
        self._horizon = horizon

    def worst_variance(self) -> float:
        """The most nodes in one round's noise."""
        return (self._horizon + 1).bit_length() - 1

    def correlate(self, noise: Floats, memory: Floats, done: int) -> None:
        """Change the noise of the rounds after `done`, one row a round, in place."""
        _correlate(noise, memory, done)


@kernel
def _correlate(noise: Floats, latest: Floats, done: int) -> None:
    """Round t adds one new node to the noise of the round that is t without its lowest 1 bit."""
    for i in range(len(noise)):
        t = done + i + 1
        row, kept, earlier = noise[i], latest[_level(t)], t & (t - 1)
        if earlier:
            before = latest[_level(earlier)]
            for j in range(row.size):
                row[j] += before[j]
        for j in range(row.size):
            kept[j] = row[j]


@helper
def _level(t: int) -> int:
    """The index of the lowest 1 bit."""
    level = 0
    while not (t >> level) & 1:
        level += 1
    return level
