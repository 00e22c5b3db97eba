"""Each user's statistics, derived from their raw facts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.recommending.options import Membership
from herdless_models.arrays import Floats, Ints, Keys, distinct, owners, starts_of, take_rows
from herdless_models.crowd.tallies import Tallies, ratio, reward_of, sums

CARRY_OVER = 0.35
"""How much of a user's recent departure from their own mean carries over to their next rating."""
RECENCY = 0.8
"""Each of a user's items counts this much less than the one after it."""


@dataclass(frozen=True)
class UserStatistics:
    """Ragged by user over the options that they touched, in order of key. docs/policies.md defines each."""

    starts: Ints
    option: Keys
    choices: Floats
    ratings: Floats
    reward_mean: Floats
    """NaN where the user has rated nothing in the option."""
    log_reward_mean: Floats
    """Likewise."""
    distortion: Floats
    """One per user."""

    @classmethod
    def of(cls, tallies: Tallies, options: Keys, distortion: Floats) -> "UserStatistics":
        reward, log = (ratio(total, tallies.ratings, np.nan) for total in (tallies.reward, -tallies.loss))
        return cls(tallies.starts, options[tallies.option], tallies.choices, tallies.ratings, reward, log, distortion)


@dataclass(frozen=True)
class Pairs:
    """One entry for each item that a user has rated or chosen, ordered by user and then by item."""

    users: int
    items: Keys
    """The distinct items, sorted."""
    user: Ints
    item: Ints
    """The place in `items`."""
    choices: Ints
    """At least 1: a rating counts as one choice if the item has none."""
    reward: Floats
    """0 if the user has not rated the item."""
    latest: Ints
    """The place in the activity of the pair's latest entry."""
    of_entry: Ints
    """The pair of each of the activity's entries."""

    @classmethod
    def of(cls, activity: Activity, levels: int) -> "Pairs":
        items, item = np.unique(activity.item, return_inverse=True)
        width = max(len(items), 1)
        codes, pair = np.unique(owners(activity.starts) * width + item, return_inverse=True)
        chosen = activity.level == CHOSEN
        reward, latest = np.zeros(len(codes)), np.zeros(len(codes), np.int64)
        reward[pair[~chosen]] = reward_of(activity.level[~chosen], levels)
        np.maximum.at(latest, pair, np.arange(len(pair)))
        choices = np.maximum(np.bincount(pair[chosen], minlength=len(codes)), 1)
        return cls(len(activity), items, codes // width, codes % width, choices, reward, latest, pair)

    def greatest(self, by_entry: Floats) -> Floats:
        """For each pair, the greatest of its entries' values, which are at least 0."""
        greatest = np.zeros(len(self.user))
        np.maximum.at(greatest, self.of_entry, by_entry)
        return greatest

    @cached_property
    def starts(self) -> Ints:
        return starts_of(np.bincount(self.user, minlength=self.users))

    @cached_property
    def age(self) -> Ints:
        """How many of the user's other items came later."""
        age = np.empty(len(self.user), np.int64)
        age[self.in_order] = self.starts[self.user + 1] - 1 - np.arange(len(age))
        return age

    @cached_property
    def in_order(self) -> Ints:
        """The pairs by user and then by time, oldest first."""
        return np.sort(self.latest << 32 | np.arange(len(self.latest))) & 0xFFFFFFFF


def tally(pairs: Pairs, membership: Membership, effect: Floats) -> Tallies:
    """Sum by user and option. `membership` is of `pairs.items`, and `effect` is each pair's item effect."""
    index, starts = take_rows(membership.starts, pairs.item)
    sizes, width = np.diff(starts), max(len(membership.keys), 1)
    cells, cell = distinct((pairs.user * width).repeat(sizes) + membership.option[index], pairs.users * width)
    del index, starts

    def total(by_pair: NDArray[Any]) -> Floats:
        """An item in several options counts in each by an equal share."""
        shared = by_pair if len(cell) == len(sizes) else (1 / sizes * by_pair).repeat(sizes)
        return sums(cell, shared, len(cells))

    def with_squares(by_pair: Floats) -> tuple[Floats, Floats]:
        return total(by_pair), total(by_pair**2)

    rated = pairs.reward > 0
    losses = with_squares(-np.log(np.where(rated, pairs.reward, 1)))
    tastes = with_squares((pairs.reward - effect) * rated)
    starts = starts_of(np.bincount(cells // width, minlength=pairs.users))
    cells %= width
    choices, ratings, reward = total(pairs.choices), total(rated), total(pairs.reward)
    return Tallies(len(membership.keys), starts, cells, choices, ratings, reward, *losses, *tastes)


def recent_bias(pairs: Pairs, expected: Floats) -> Floats:
    """What to add to each user's next reward, from how their latest ones stood against what was `expected` of them."""
    rated = np.flatnonzero(pairs.reward)
    user, left = pairs.user[rated], (pairs.reward - expected)[rated]
    left -= ratio(sums(user, left, pairs.users), sums(user, np.ones(len(user)), pairs.users), 0)[user]
    return CARRY_OVER * sums(user, recency(pairs.age[rated]) * left, pairs.users)


def recency(age: Ints) -> Floats:
    """The weight of a user's item by how many others came after it. A long history's weights sum to about 1."""
    weight: Floats = (1 - RECENCY) * np.exp(np.log(RECENCY) * age)
    return weight
