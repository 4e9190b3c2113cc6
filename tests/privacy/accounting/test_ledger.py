import math
import pickle

import numpy as np
import pytest
from support.reference_accountant import attained_epsilon

from dpbandit import InputError
from dpbandit.privacy import Budget, Charge, GaussianSum, Ledger

BUDGET = Budget(1, 1e-5)


def plan(rounds, share=0.5, picks=1):
    return [
        Charge.gaussian("fit", 2, math.sqrt(share), rounds, carry=0.6),
        Charge.gumbel("picks", 4, math.sqrt(1 - share), rounds, picks, carry=0.4, next_picks=2),
    ]


def test_every_epoch_spends_the_budget_on_its_own_users():
    ledger = Ledger(BUDGET)
    assert (ledger.spent(), len(ledger.table())) == (0, 0)
    for count, share in enumerate((0.2, 0.7), 1):
        epoch = ledger.book(plan(range(10 * count, 10 * count + 10), share))
        fit, picks = epoch.charges
        ranges = 4 / picks.scale * np.array([1, 0.4, 0.4])
        assert 0.9 < attained_epsilon(2 / fit.scale / 0.8, ranges, 1e-5) <= ledger.spent() <= 1
        assert ledger.table(10 * count).share.tolist() == pytest.approx([share, 1 - share])
    assert pickle.loads(pickle.dumps(ledger)).table().name.tolist() == ["fit", "picks"] * 2


@pytest.mark.parametrize("kind", ["gumbel", "gaussian"])
def test_a_long_plan_needs_less_noise_than_zcdp_and_stays_within_the_claim(kind):
    """Forty steps and their searches, as `batch-fw` takes."""
    step = [getattr(Charge, kind)("step", 1, 3, range(1)), Charge.gumbel("length", 1, 1, range(1))]
    ledger = Ledger(BUDGET)
    move, length, *_ = charges = ledger.book(40 * step).charges
    assert sum(charge.rho for charge in charges) > 1.1 * BUDGET.rho
    mu, ranges = (0, [1 / move.scale] * 40) if kind == "gumbel" else (40**0.5 / move.scale, [])
    assert (
        0.95 < attained_epsilon(mu, ranges + [1 / length.scale] * 40, 1e-5) <= ledger.spent() <= 1
    )


def test_no_user_is_booked_twice():
    ledger = Ledger(BUDGET)
    ledger.book(plan(range(10)))
    with pytest.raises(InputError, match="from 10 or later"):
        ledger.book(plan(range(9, 20)))


@pytest.mark.parametrize("names", [["fit", "fit"], ["picks", "fit"], ["count"]])
def test_releases_keep_to_what_was_booked(names):
    epoch = Ledger(BUDGET).book(plan(range(10)))
    for name in names[:-1]:
        epoch.take(name)
    with pytest.raises(InputError, match="paid for"):
        epoch.take(names[-1])


def test_a_carried_sum_costs_what_was_fixed_on_arrival():
    ledger, weight, squares = Ledger(BUDGET), 1.0, 0.0
    for k, share in enumerate([0.5, 0.2, 0.7] * 10):
        epoch = ledger.book(plan(range(k, k + 1), share))
        weight *= epoch.carried("fit") if k else 1
        squares += (2 * weight / epoch["fit"].scale) ** 2
    assert squares / 2 == pytest.approx(ledger.mechanisms[0].rho)


def test_a_carry_cannot_rise_under_users_who_have_paid():
    ledger = Ledger(BUDGET)
    ledger.book(plan(range(10)))
    with pytest.raises(InputError, match="may not rise"):
        ledger.book([Charge.gaussian("fit", 2, 1, range(10, 20), carry=0.7)])


def test_scores_are_not_carried_into_more_picks_than_were_paid_for():
    ledger = Ledger(BUDGET)
    weights = [ledger.book(plan(range(k, k + 1), picks=k + 1)).carried("picks") for k in range(3)]
    assert [weight > 0 for weight in weights] == [False, True, False]


def test_a_release_draws_the_noise_of_its_charge():
    sums = GaussianSum.empty(1, 20_000, clip=0.5)
    epoch = Ledger(BUDGET).book([sums.charge("sum", 1, range(5))])
    noise = sums.release(epoch.take("sum"), np.random.default_rng(0))
    assert noise.std() == pytest.approx(3.7306, rel=0.02)
