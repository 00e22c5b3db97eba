"""What some users' ratings and choices say about each item that they have had."""

from dataclasses import dataclass, fields

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.baselines import liking_of_level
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
    level: Ints
    """Of their rating, or CHOSEN."""
    final: Bools
    """Whether the user has rated it, or made a final choice of it such as a purchase."""
    purchases: Ints
    """On how many separate visits they made a final choice of it."""

    @classmethod
    def of(cls, activity: Activity, pairs: Pairs, numbers: Ints, kinds: Kinds, levels: int) -> History:
        """`numbers` are those of `pairs.items`."""
        from herdless.engine.recommending.summing import follow_pairs

        strength, of_pair = np.zeros(len(pairs.item)), np.zeros((3, len(pairs.item)), np.int64)
        time, level = activity.time.astype(np.int64), activity.level.astype(np.int8)
        follow_pairs(pairs.of_entry, time, kinds.of(activity.details.kind), level, VISIT_GAP, strength, of_pair)
        rated = np.rint(pairs.reward * (levels + 1) - 1).astype(np.int8)
        judged = strength / kinds.typical, liking_of_level(rated, levels), rated, strength == 1
        return cls(pairs.user, numbers[pairs.item], of_pair[0], time[pairs.latest], *judged, of_pair[1])

    @classmethod
    def empty(cls) -> History:
        return cls(*np.zeros((len(fields(cls)), 0), np.int64))

    def numbered(self) -> History:
        """Without the items that have no number."""
        return self if self.item.min(initial=0) >= 0 else self.take(np.flatnonzero(self.item >= 0))

    def starts(self, users: int) -> Ints:
        return starts_of(np.bincount(self.user, minlength=users))

    def past(self, users: int) -> Past:
        return Past(self.starts(users), self.item, self.strength, self.liking)
