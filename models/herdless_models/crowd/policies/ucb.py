"""UCB-IND: each user learns alone, by UCB1 (Auer, Cesa-Bianchi and Fischer 2002) with K picks a round."""

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.crowd.policy import Indices, Parameters, Tuning
from herdless_models.crowd.tallies import Tallies, ratio

UNTRIED = 100.0
"""The bonus of an option with no sample: above any other, yet a number that JSON can hold."""
UNRATED = 0.5
"""The reward assumed of an option with no rating."""


def clock(users: Tallies, picks: int) -> Floats:
    """t, as (users, 1): the round that each user is about to play, counted by their own choices."""
    return 1 + users.by_user(users.choices)[:, None] / picks


def confidence_radius(t: Floats, samples: Floats) -> Floats:
    """√(2 log t / n)."""
    return np.sqrt(ratio(2 * np.log(t), samples, UNTRIED**2))


def own_means(users: Tallies) -> Floats:
    """r, as (users, options); NaN where the user has no rating."""
    return ratio(users.table(users.reward), users.table(users.ratings), np.nan)


def optimistic(expected: Floats, bonus: Floats) -> Indices:
    return Indices(np.where(np.isnan(expected), UNRATED, expected) + bonus, expected)


class Alone:
    def fit(self, crowd: Tallies, tuning: Tuning) -> Parameters:
        return {}

    def index(self, parameters: Parameters, users: Tallies, tuning: Tuning) -> Indices:
        return optimistic(own_means(users), confidence_radius(clock(users, tuning.picks), users.table(users.choices)))


UCB = Alone()
