"""An agent's guarantee, itemised by mechanism."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from dpbandit.privacy.accounting.budget import gaussian_epsilon, zcdp_epsilon
from dpbandit.privacy.accounting.composition import Step, composed_epsilon

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("name", "rounds", "noise", "sensitivity", "scale", "uses")
Noise = Literal["gaussian", "generalized gaussian", "gumbel", "laplace", "local"]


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
        uses: How many such releases one user's data enters.
        smoothness: r - 1 for generalized Gaussian noise in the lr norm.
    """

    name: str
    noise: Noise
    sensitivity: float
    scale: float
    rounds: range
    uses: float = 1
    smoothness: float = 1

    @property
    def rho(self) -> float:
        """The cost in zCDP. For Gaussian noise it is also mu^2 / 2 of Gaussian DP."""
        if self.scale == 0:
            return math.inf
        divisor = 8 if self.noise == "gumbel" else 2
        return self.uses * self.smoothness * (self.sensitivity / self.scale) ** 2 / divisor


@dataclass(frozen=True)
class Privacy:
    """The guarantee that covers an agent's releases.

    Attributes:
        model: "joint", "local" or "none".
        mechanisms: Every charge over the whole horizon, in the order of release.
    """

    epsilon: float
    delta: float
    model: str = "joint"
    mechanisms: tuple[Charge, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.epsilon == math.inf:
            vars(self).update(model="none")

    def charges_on(self, user: int) -> list[Charge]:
        return [charge for charge in self.mechanisms if user in charge.rounds]

    def table(self, user: int | None = None) -> "pd.DataFrame":
        """Every mechanism, or those that one round's user pays for, with its share of their cost.

        Shares are of the cost in zCDP, among the charges on the mechanism's first user.
        """
        import pandas as pd

        rows = []
        for charge in self.mechanisms if user is None else self.charges_on(user):
            total = sum(other.rho for other in self.charges_on(user or charge.rounds.start))
            rows.append(vars(charge) | {"share": charge.rho / total})
        return pd.DataFrame(rows, columns=[*_COLUMNS, "share"])

    def spent(self) -> float:
        """The epsilon at `delta` that the charges add up to, for the user who pays most."""
        firsts = {charge.rounds.start for charge in self.mechanisms}
        return max((_epsilon(self.charges_on(user), self.delta) for user in firsts), default=0.0)


NOT_PRIVATE = Privacy(math.inf, 0.0)


def _epsilon(charges: list[Charge], delta: float) -> float:
    if all(charge.noise == "local" and charge.scale for charge in charges):
        return sum(charge.uses * charge.sensitivity / charge.scale for charge in charges)
    rho = sum(charge.rho for charge in charges)
    if all(charge.noise == "gaussian" for charge in charges):
        return gaussian_epsilon(math.sqrt(2 * rho), delta)
    if rho == math.inf or any(charge.noise not in ("gaussian", "gumbel") for charge in charges):
        return zcdp_epsilon(rho, delta)
    return composed_epsilon(steps_of(charges), delta)


def steps_of(charges: list[Charge]) -> tuple[Step, ...]:
    """Gaussian releases and Gumbel choices as `composition` takes them."""
    steps: list[Step] = []
    for charge in charges:
        if charge.noise == "gaussian":
            steps.append(("gaussian", math.sqrt(2 * charge.rho)))
        else:
            steps += [("gumbel", charge.sensitivity / charge.scale)] * math.ceil(charge.uses)
    return tuple(steps)
