"""The method's constants. Any values are private. `scripts/search` chose them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import ClassVar

from dpbandit import checks

EVIDENCE = 4.0  # standard deviations of noise, beyond which a surprise is believed


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Constants of `dp-cfw`, `dp-fw` and `CorrectiveFrankWolfe`.

    Here s = 2 / mu is the noise on one sum, in users, and a spread is the residuals' standard
    deviation.

    Attributes:
        warm_up: Users for the median reward, times epsilon.
        dense_users: An arm's users in the first epoch with every coordinate, over s.
        noise_users: With picks, an arm's epoch begins at (this s + `chance_users`) ln(2 dim).
        chance_users: See `noise_users`.
        first_stretch: The first epoch with picks is this much longer, as no votes are carried in.
        link_stretch: Epochs are this much longer under a link, as a flag or a count says less.
        growth: Of an epoch's length, with every coordinate or once picks fail.
        pick_growth: The same while picks succeed.
        carry: The weight of an epoch's gradient in the next one's release.
        vote_carry: The same for its votes.
        pick_share: Of the budget, while picks succeed.
        dense_features: Up to this many features, times mu^(1/3), are all fitted from the start.
        weak_weight: All are also fitted once picks turn out smaller than this, in spreads.
        patience: Or once an arm has had this many users, times s and dim, and much is unexplained.
        clip: Of a residual at first, in spreads.
        clip_rise: The clip's growth with the ratio of sampling noise to privacy noise.
        damping: The loss's curvature is overstated by this factor.
        pick_weight: The prior mean of a pick's weight, in spreads.
        pick_decay: The fall in its chance of not being zero, for each epoch that has passed.
        signal: The prior median of the predictions' standard deviation, in spreads.
        intercept_gap: The same for the differences between the arms' intercepts.
        forgetting: The part of the information so far that an early epoch discards.
        optimism: An arm's bonus, in its prediction's standard deviations.
        jitter: The noise in each round's scores, in the same unit.
        change: It restarts when residuals and predictions have a correlation below minus this.
    """

    SHARES: ClassVar = ("carry", "vote_carry", "pick_share", "forgetting")

    warm_up: float = 27
    dense_users: float = 8.5
    noise_users: float = 1.7
    chance_users: float = 4
    first_stretch: float = 2
    link_stretch: float = 1.6
    growth: float = 0.19
    pick_growth: float = 0.056
    carry: float = 0.58
    vote_carry: float = 0.6
    pick_share: float = 0.89
    dense_features: float = 39
    weak_weight: float = 0.16
    patience: float = 2
    clip: float = 0.45
    clip_rise: float = 0.7
    damping: float = 1.3
    pick_weight: float = 0.33
    pick_decay: float = 0.21
    signal: float = 1.6
    intercept_gap: float = 0.055
    forgetting: float = 0.1
    optimism: float = 0.2
    jitter: float = 0.048
    change: float = 0.06

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            most = 0.95 if name in self.SHARES else 1e6
            vars(self)[name] = checks.number(f"tuning.{name}", value, least=0, most=most)

    @classmethod
    def of(cls, given: "Tuning | Mapping[str, float] | None") -> "Tuning":
        """The defaults, with any values from a spec's table put first."""
        if given is None or isinstance(given, Tuning):
            return given or DEFAULTS
        if not isinstance(given, Mapping):
            raise checks.InputError(f"tuning = {checks.shown(given)} must be a table of constants")
        for name in given:
            checks.choice("a key of tuning", name, tuple(field.name for field in fields(cls)))
        return cls(**given)


DEFAULTS = Tuning()
