"""What some users' ratings and choices say about each item that they have had."""

from dataclasses import dataclass, fields

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.recommending.baselines import liking_of
from herdless.engine.recommending.kinds import Kinds
from herdless.engine.recommending.statistics import Pairs
from herdless.events.batches import Columns
from herdless_models.arrays import Bools, Floats, Ints, starts_of
from herdless_models.ranking.past import VISIT_GAP, Past


@dataclass(frozen=True)
class History(Columns):
    """One row for each user and item, by user and then oldest first."""

    user: Ints
    item: Ints
    """Its number, or -1."""
    first_time: Ints
    time: Ints
    """Of their latest event on it."""
    strength: Floats
    liking: Floats
    final: Bools
    """Whether the user has rated it, or made a final choice of it such as a purchase."""
    purchases: Ints
    """On how many separate visits they made a final choice of it."""

    @classmethod
    def of(cls, activity: Activity, pairs: Pairs, numbers: Ints, kinds: Kinds, levels: int) -> "History":
        """`numbers` are those of `pairs.items`."""
        strength, order = kinds.of(activity.details.kind), pairs.in_order
        bought = np.flatnonzero((activity.level == CHOSEN) & (strength == 1))
        bought = bought[np.argsort(pairs.of_entry[bought], kind="stable")]
        pair = pairs.of_entry[bought]
        anew = (np.diff(pair, prepend=-1) > 0) | (np.diff(activity.time[bought], prepend=0) > VISIT_GAP)
        strength = pairs.greatest(strength)[order]
        first_time = activity.time[pairs.latest]
        np.minimum.at(first_time, pairs.of_entry, activity.time)
        return cls(
            pairs.user[order],
            numbers[pairs.item[order]],
            first_time[order],
            activity.time[pairs.latest[order]],
            strength / kinds.typical,
            liking_of(pairs.reward[order], levels),
            strength == 1,
            np.bincount(pair[anew], minlength=len(order))[order],
        )

    @classmethod
    def empty(cls) -> "History":
        return cls(*np.zeros((len(fields(cls)), 0), np.int64))

    def numbered(self) -> "History":
        """Without the items that have no number."""
        return self if self.item.min(initial=0) >= 0 else self.take(np.flatnonzero(self.item >= 0))

    def past(self, users: int) -> Past:
        starts = starts_of(np.bincount(self.user, minlength=users))
        return Past(starts, self.item, self.time, self.strength, self.liking)
