"""The method's constants. Any values are private. docs/methods/dp-cfw.md has their origin."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Users that a median needs at a loss range of 1, and the fewest at any range.
    location_users: float = 56
    survey_users: float = 44
    fewest_survey_users: float = 40
    fewest_users: float = 3

    # An arm's epoch begins at (against_noise x a pick's noise + against_chance) x ln(2 dim) users.
    against_noise: float = 1.9
    against_chance: float = 5.1
    noiseless_users: float = 0.2  # the part of against_chance that is left without noise
    dense_users: float = 2.3  # where every coordinate is fitted, a multiple of their number
    first_stretch: float = 1.6  # no votes are carried into the first epoch
    growth: float = 0.15  # of an epoch's length
    growth_rise: float = 0.005  # each "rise" is for one more epoch
    most_growth: float = 0.3

    # Picks beyond one an epoch.
    noiseless_picks: float = 4.9
    picks_rise: float = 0.07
    most_more_picks: float = 2
    carry: float = 0.4  # the weight of an epoch's votes in the next one's picks

    # The Gaussian releases' share of mu^2 beside the picks, and shares of that share.
    survey_share: float = 0.1
    fit_share: float = 0.13
    fit_share_rise: float = 0.041
    most_fit_share: float = 0.6
    first_centre_share: float = 0.8
    centre_share: float = 0.44  # until the centre has settled
    direction_share: float = 0.6

    # Residuals, in units of their standard deviation.
    clip: float = 0.3
    clip_rise: float = 0.2  # as a power of the users' weight against the noise
    widest_clip: float = 2.5
    vote_sharpness: float = 2.3
    spread_drift: float = 0.11  # how far its logarithm is expected to move in an epoch
    own_drift: float = 0.84  # an arm's own part of that, beside the shared one
    slope_margin: float = 1.4  # overstating the slope damps the Newton step

    # Priors, in units of that deviation for a standardised feature. A "doubt" is a deviation.
    first_weight: float = 0.38
    first_weight_doubt: float = 0.22
    first_weight_decay: float = 0.18  # longer epochs find smaller weights
    rank_decay: float = 0.26  # and so do an epoch's later picks
    logistic_noise: float = 0.95  # that deviation under the logistic link
    poisson_noise: float = 0.44  # and its part that counts under the Poisson link
    dense_doubt: float = 0.8
    direction_doubt: float = 0.3
    intercept_doubt: float = 0.75

    # Odds that a weight is not zero, and that an arm has an intercept of its own.
    pick_odds: float = 6.1
    pick_odds_decay: float = 0.049
    pick_memory: float = 0.38  # how much an epoch's picks still say of those one epoch on
    pick_prior: float = 1.9  # how many picks `pick_odds` is worth
    intercept_odds: float = 0.014
    drop_odds: float = 0.1
    odds_sharpness: float = 1.2

    # Allowances for a model that is only near the truth.
    forgetting: float = 0.11
    step_doubt: float = 0.024
    lift: float = 0.39  # of the best arm's prediction, in norms of the weights and root ln(arms)
    stand_in: float = 0.082  # of a new weight, that the intercept may have absorbed
    unpooled: float = 0.6  # how far residuals use an arm's own intercept, not the pooled one
    turn_bonus: float = 0.059  # in doubts, for the arm whose turn it is
    neglect_bonus: float = 2  # more, in full for an arm with no users
    neglected_traffic: float = 0.6  # of an even split, below which that begins

    # Reading the noisy Gram matrix.
    traffic_drift: float = 0.4  # of an arm's users in an epoch, relative to an even split
    least_curvature: float = 0.69


TUNING = Tuning()
