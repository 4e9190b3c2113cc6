"""One line of a ledger: a release's noise, and the users who pay for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dpbandit.privacy.accounting.composition import Step

Noise = Literal["gaussian", "generalized gaussian", "gumbel", "laplace", "local"]
_MOST_GAUSSIANS = 4  # that keep their positions: each is slow to compose, and is rounded up


@dataclass(frozen=True, kw_only=True)
class Charge:
    """What one mechanism costs each user whose data passes through it.

    Attributes:
        name: What is released.
        noise: The kind of noise. A "local" randomiser is (sensitivity / scale)-DP outright.
        sensitivity: How far replacing a user can move the noised value. For a noisy choice it is
            the length of an interval that holds every score's change.
        scale: The noise's standard deviation if Gaussian, else its scale parameter.
        rounds: The users who pay, by round from 0.
        uses: How many such releases one user's data enters, or would cost as much.
        smoothness: r - 1 for generalized Gaussian noise in the lr norm.
        carry: The weight, relative to the noise, at which the statistic enters the next epoch's.
        next_picks: How many of the next epoch's Gumbel choices it may enter.
    """

    name: str
    noise: Noise
    sensitivity: float
    scale: float
    rounds: range
    uses: float = 1
    smoothness: float = 1
    carry: float = 0.0
    next_picks: int = 0

    @classmethod
    def gaussian(
        cls, name: str, sensitivity: float, mu: float, rounds: range, carry: float = 0.0
    ) -> "Charge":
        """A mu-GDP release. With `carry`, mu also covers its decaying part in all later ones."""
        uses = 1 / (1 - carry**2)
        return cls(
            name=name,
            noise="gaussian",
            sensitivity=sensitivity,
            scale=sensitivity * math.sqrt(uses) / mu,
            rounds=rounds,
            uses=uses,
            carry=carry,
        )

    @classmethod
    def gumbel(
        cls,
        name: str,
        span: float,
        mu: float,
        rounds: range,
        picks: int = 1,
        carry: float = 0.0,
        next_picks: int = 0,
    ) -> "Charge":
        """Choices by the exponential mechanism that are (mu^2 / 2)-zCDP together."""
        return cls(
            name=name,
            noise="gumbel",
            sensitivity=span,
            scale=span * math.sqrt(picks + next_picks * carry**2) / (2 * mu),
            rounds=rounds,
            uses=picks,
            carry=carry,
            next_picks=next_picks,
        )

    @property
    def rho(self) -> float:
        """The cost in zCDP. For Gaussian noise it is also mu^2 / 2 of Gaussian DP."""
        if self.scale == 0:
            return math.inf
        uses = self.uses + self.next_picks * self.carry**2
        divisor = 8 if self.noise == "gumbel" else 2
        return uses * self.smoothness * (self.sensitivity / self.scale) ** 2 / divisor


def steps_of(charges: Sequence[Charge]) -> tuple[Step, ...]:
    """Gaussian releases and Gumbel choices as `composition` takes them, in the order of release.

    Counting a Gaussian release earlier than it is made can only overstate delta. So a carried sum
    counts whole at its first release, and many releases count as one, ahead of all choices.
    """
    now: list[Step] = []
    later: list[Step] = []
    for charge in charges:
        if charge.noise == "gaussian":
            now.append(("gaussian", math.sqrt(2 * charge.rho)))
        else:
            size = charge.sensitivity / charge.scale
            now += [("gumbel", size)] * math.ceil(charge.uses)
            later += [("gumbel", charge.carry * size)] * charge.next_picks
    sizes = [size for kind, size in now if kind == "gaussian"]
    if len(sizes) > _MOST_GAUSSIANS:
        now = [("gaussian", math.hypot(*sizes)), *(step for step in now if step[0] == "gumbel")]
    # Plans that differ by rounding error alone share one cached calibration.
    return tuple((kind, float(f"{size:.12g}")) for kind, size in now + later if size)
