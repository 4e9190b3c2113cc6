"""The method's constants. None bears on privacy. docs/dp-cfw.md says how they were tuned."""

from dataclasses import dataclass


@dataclass
class Tuning:
    # Users that a median needs at a loss range of 1, and the fewest at any range.
    location_users: float = 46
    survey_users: float = 36
    fewest_users: float = 3

    # Epochs. An arm's first has (against_noise x noise scale + against_chance) x ln(2 dim) users.
    against_noise: float = 2.1
    against_chance: float = 6.0
    dense_users: float = 3.1  # the same without picks, for each coordinate
    shared_users: float = 1.2  # lone models have cheap epochs, and so longer ones
    first_stretch: float = 1.2  # nothing is carried into the first epoch
    growth: float = 0.11
    growth_rise: float = 0.005
    most_growth: float = 0.3
    picks_rise: float = 0.06  # more picks an epoch, for each epoch
    most_more_picks: float = 2
    noiseless_picks: float = 3.0
    noiseless_users: float = 0.5
    fit_share: float = 0.3  # of mu^2, beside the picks
    fit_share_rise: float = 0.04
    most_fit_share: float = 0.5
    survey_share: float = 0.2
    carry: float = 0.5
    centre_share: float = 0.6  # of the Gaussian budget, until the centre has settled
    direction_share: float = 0.6

    # Residuals, in units of their standard deviation.
    clip: float = 0.5
    clip_rise: float = 0.25
    widest_clip: float = 2.5
    vote_sharpness: float = 2.0
    spread_drift: float = 0.2  # how far its logarithm is expected to move in an epoch
    own_drift: float = 0.8  # an arm's own part of that, beside the shared one
    slope_margin: float = 1.1  # overstating the slope damps the Newton step

    # Weights, in units of that deviation for a standardised feature.
    first_weight: float = 0.33
    first_weight_doubt: float = 0.19
    first_weight_decay: float = 0.5  # longer epochs find smaller weights
    rank_decay: float = 0.3
    dense_doubt: float = 0.45
    direction_doubt: float = 0.3
    intercept_doubt: float = 0.55
    pick_odds: float = 5.0  # that a first-epoch pick has a weight
    pick_odds_decay: float = 0.02
    pick_memory: float = 0.45
    pick_prior: float = 1.0
    intercept_odds: float = 0.05  # that an arm has an intercept of its own
    drop_odds: float = 0.3
    odds_sharpness: float = 1.4
    forgetting: float = 0.1
    stand_in: float = 0.45  # of a new weight, that the intercept may have absorbed
    step_doubt: float = 0.03
    turn_bonus: float = 0.1
    unpooled: float = 0.5  # how far residuals use an arm's own intercept, not the pooled one

    # Curvature.
    traffic_drift: float = 0.25  # of an arm's users in an epoch, relative to an even split
    noise_edge: float = 0.82
    least_curvature: float = 0.75


TUNING = Tuning()
