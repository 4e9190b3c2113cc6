"""An agent's guarantee, itemised by mechanism."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from dpbandit.checks import InputError
from dpbandit.privacy.accounting.budget import Budget, gaussian_epsilon, zcdp_epsilon
from dpbandit.privacy.accounting.calibration import affordable_rho
from dpbandit.privacy.accounting.charge import Charge, steps_of
from dpbandit.privacy.accounting.composition import composed_epsilon

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("name", "rounds", "noise", "sensitivity", "scale", "uses")


@dataclass(frozen=True)
class Privacy:
    """The guarantee that covers an agent's releases.

    Attributes:
        model: "joint", "local" or "none".
        mechanisms: Every charge that is decided so far, in the order of release.
        rounds_per_user: How many of one user's rounds it covers together, and so how many may be
            learned from. Each charge is one round's. None means no guarantee, and no limit.
    """

    epsilon: float
    delta: float
    model: str = "joint"
    mechanisms: Sequence[Charge] = field(default=(), repr=False)
    rounds_per_user: int | None = 1

    def __post_init__(self) -> None:
        if self.epsilon == math.inf:
            vars(self).update(model="none")

    @staticmethod
    def of(budget: Budget, charges: Sequence[Charge], model: str = "joint") -> "Privacy":
        """The claim of an agent whose charges are all known before its first round."""
        return Privacy(budget.epsilon, budget.delta, model, tuple(charges), budget.rounds_per_user)

    def charges_on(self, user: int) -> list[Charge]:
        return [charge for charge in self.mechanisms if user in charge.rounds]

    def table(self, user: int | None = None) -> "pd.DataFrame":
        """Every mechanism, or those that one round's user pays for, with its share of their cost.

        Shares are of the cost in zCDP, among the charges on the mechanism's first user.
        """
        import pandas as pd

        bills = dict(self._bills()) if user is None else {user: self.charges_on(user)}
        totals = {first: sum(charge.rho for charge in bill) for first, bill in bills.items()}
        rows = [
            vars(charge)
            | {"share": charge.rho / totals[charge.rounds.start if user is None else user]}
            for charge in (self.mechanisms if user is None else bills[user])
            if charge.rounds
        ]
        return pd.DataFrame(rows, columns=[*_COLUMNS, "share"])

    def spent(self) -> float:
        """The epsilon at `delta` that the charges add up to, for the user who pays most."""
        rounds = self.rounds_per_user or 1  # at worst, all of a user's fall in one epoch
        bills = ([replace(c, scale=c.scale / rounds) for c in bill] for _, bill in self._bills())
        return max((_epsilon(bill, self.delta) for bill in bills), default=0.0)

    def _bills(self) -> Iterator[tuple[int, list[Charge]]]:
        """Each round in which a charge begins, with the charges on its user."""
        beginning = defaultdict(list)
        for index, charge in enumerate(self.mechanisms):
            if charge.rounds:
                beginning[charge.rounds.start].append(index)
        current: list[int] = []
        for user in sorted(beginning):
            current = [i for i in current if user < self.mechanisms[i].rounds.stop]
            current = sorted(current + beginning[user])
            yield user, [self.mechanisms[i] for i in current]


NOT_PRIVATE = Privacy(math.inf, 0.0, rounds_per_user=None)


class Ledger(Privacy):
    """A guarantee whose epochs are booked one by one. Each spends the budget on its own users.

    An epoch's length and charges may depend on earlier releases, and on no other data.
    """

    mechanisms: list[Charge]

    def __init__(self, budget: Budget) -> None:
        super().__init__(budget.epsilon, budget.delta, "joint", [], budget.rounds_per_user)
        self.budget = budget
        self._last = Epoch(range(0), (), ())

    def book(self, charges: Sequence[Charge]) -> "Epoch":
        """Fix an epoch's releases, in their order, before its first user.

        The charges' sizes are relative: one factor on all their noise makes them fit the budget.
        """
        rounds = charges[0].rounds
        if rounds.start < self._last.rounds.stop or any(c.rounds != rounds for c in charges):
            raise InputError(
                f"an epoch's charges must all be on the same rounds, from {self._last.rounds.stop} "
                "or later, since earlier users have spent their budget"
            )
        decays = {c.name: c.carry for c in self._last.charges if c.noise == "gaussian" and c.carry}
        if any(charge.carry > decays.get(charge.name, math.inf) for charge in charges):
            raise InputError("a Gaussian sum's carry may not rise: earlier users paid for less")
        factor = 1 / math.sqrt(affordable_rho(self.budget, charges))
        booked = [replace(charge, scale=charge.scale * factor) for charge in charges]
        self.mechanisms.extend(booked)
        self._last = Epoch(rounds, booked, self._last.charges)
        return self._last


class Epoch:
    """The releases that an epoch's users have paid for."""

    def __init__(self, rounds: range, charges: Sequence[Charge], earlier: Sequence[Charge]) -> None:
        self.rounds, self.charges, self._earlier = rounds, charges, earlier
        self._taken = 0

    def __getitem__(self, name: str) -> Charge:
        """The next charge of that name, to read its noise."""
        return self.charges[self._index(name)]

    def take(self, name: str) -> Charge:
        """The next charge of that name, for one release. Those before it are forfeited."""
        self._taken = self._index(name) + 1
        return self.charges[self._taken - 1]

    def carried(self, name: str) -> float:
        """The weight at which the last epoch's statistic may enter this epoch's of that name.

        It follows the ratio of the two noises, so earlier users pay what was fixed on their
        arrival. A Gaussian sum carries on for ever; Gumbel scores carry one epoch's users, once.
        """
        new = self[name]
        old = next((c for c in self._earlier if (c.name, c.noise) == (name, new.noise)), None)
        if old is None or (new.noise == "gumbel" and new.uses > old.next_picks):
            return 0.0
        return old.carry * (new.scale / old.scale if old.scale else 1.0)

    def _index(self, name: str) -> int:
        for index in range(self._taken, len(self.charges)):
            if self.charges[index].name == name:
                return index
        raise InputError(f"no release of {name!r} is paid for at this point of the epoch")


def overspending(privacy: Any) -> str | None:
    """What is wrong with a claim whose charges add up to more than it, or else None."""
    spent = privacy.spent() if hasattr(privacy, "spent") else 0.0
    if spent <= getattr(privacy, "epsilon", math.inf) * (1 + 1e-6):
        return None
    return (
        f"the mechanisms spend epsilon = {spent:.4g}, but the claim is {privacy.epsilon:g}; "
        "releases that share a user must share the budget"
    )


def require_within_claim(privacy: Any) -> None:
    if fault := overspending(privacy):
        raise InputError(fault)


def _epsilon(charges: list[Charge], delta: float) -> float:
    if all(charge.noise == "local" and charge.scale for charge in charges):
        return sum(charge.uses * charge.sensitivity / charge.scale for charge in charges)
    rho = sum(charge.rho for charge in charges)
    if all(charge.noise == "gaussian" for charge in charges):
        return gaussian_epsilon(math.sqrt(2 * rho), delta)
    if rho == math.inf or any(charge.noise not in ("gaussian", "gumbel") for charge in charges):
        return zcdp_epsilon(rho, delta)
    return composed_epsilon(steps_of(charges), delta)
