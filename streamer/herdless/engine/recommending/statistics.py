"""Each user's statistics, derived from their raw facts."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.ordering import numbered
from herdless.engine.recommending.options import ItemOptions
from herdless_models.arrays import Floats, Ints, Keys, starts_of
from herdless_models.crowd.tallies import Tallies, ratio, reward_of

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
    def of(cls, tallies: Tallies, options: Keys, distortion: Floats) -> UserStatistics:
        reward, log = (ratio(total, tallies.ratings, np.nan) for total in (tallies.reward, -tallies.loss))
        return cls(tallies.starts, options[tallies.option], tallies.choices, tallies.ratings, reward, log, distortion)


@dataclass(frozen=True)
class Pairs:
    """One entry for each item that a user has rated or chosen, by user and then by its latest entry, oldest first."""

    starts: Ints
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
    def of(cls, activity: Activity, levels: int) -> Pairs:
        from herdless.engine.recommending.summing import pair_up

        (items, item), size = numbered(activity.item), len(activity.item)
        pairs, rewards, of_entry = np.empty((4, size), np.int64), np.empty(size), np.empty(size, np.int64)
        reward = reward_of(activity.level, levels)  # That of CHOSEN is 0.
        first = pair_up(activity.starts.astype(np.int64), item, reward, len(items), pairs, rewards, of_entry)
        user, item, choices, latest = pairs[:, first:]
        of_entry -= first
        starts = starts_of(np.bincount(user, minlength=len(activity)))
        return cls(starts, items, user, item, np.maximum(choices, 1, out=choices), rewards[first:], latest, of_entry)

    @property
    def users(self) -> int:
        return len(self.starts) - 1

    def greatest(self, by_entry: Floats) -> Floats:
        """For each pair, the greatest of its entries' values, which are at least 0."""
        greatest = np.zeros(len(self.user))
        np.maximum.at(greatest, self.of_entry, by_entry)
        return greatest


def tally(pairs: Pairs, membership: ItemOptions, effect: Floats) -> Tallies:
    """Sum by user and option. An item in several options counts in each by an equal share.

    `membership` is of `pairs.items`, and `effect` is each pair's item effect.
    """
    from herdless.engine.recommending.summing import sum_by_option

    options, sizes = len(membership.keys), membership.starts[1:] - membership.starts[:-1]
    most = int(np.minimum(np.bincount(pairs.user, sizes[pairs.item]), options).sum())
    starts, option, sums = np.zeros(pairs.users + 1, np.int64), np.empty(most + 1, np.int64), np.zeros((7, most))
    own = pairs.starts, pairs.item, pairs.choices, pairs.reward, effect
    sum_by_option(*own, membership.starts, membership.option, options, starts, option, sums)
    return Tallies(options, starts, option[: starts[-1]], *sums[:, : starts[-1]])


def recent_bias(pairs: Pairs, expected: Floats) -> Floats:
    """What to add to each user's next reward, from how their latest ones stood against what was `expected` of them."""
    from herdless.engine.recommending.summing import recent_departures

    departures = np.empty(pairs.users)
    recent_departures(pairs.starts, pairs.reward, expected, RECENCY, departures)
    return CARRY_OVER * departures
