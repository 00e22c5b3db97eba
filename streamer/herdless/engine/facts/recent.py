"""Who has had what lately, by the events' own time. Recent popularity is counted from it, in people and not events."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.facts.rules import CHOICE, code_of, is_choice, is_rating, stamp_of, time_of
from herdless.engine.facts.users import Changes
from herdless.engine.ordering import mix, run_starts
from herdless.events.batches import Columns
from herdless_models.arrays import Bools, Ints, Keys, owners, ranks

RECENT_EVENTS = 8192
PER_PERSON = 16
"""The most entries that one user can hold, so that nobody can crowd out the rest."""
SALT = np.array([0x726563656E74], np.uint64)


@dataclass(frozen=True)
class Recent(Columns):
    """Each entry is one user's latest rating or choice of one item. Newest first, once `newest` has seen it."""

    person: Keys
    """Tells users apart. It is not their key."""
    item: Keys
    stamp: Ints

    @classmethod
    def empty(cls) -> Recent:
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.uint64), np.zeros(0, np.int64))

    @classmethod
    def of(cls, users: Keys, item: Keys, time: Ints, level: Ints) -> Recent:
        """One entry for each event. `level` is as in `Activity`."""
        return cls(mix(users, SALT), item, stamp_of(time, np.where(level == CHOSEN, CHOICE, level.astype(np.int64))))

    @classmethod
    def of_activity(cls, activity: Activity) -> Recent:
        return cls.of(activity.users[owners(activity.starts)], activity.item, activity.time, activity.level)

    @classmethod
    def of_changes(cls, changes: Changes) -> Recent:
        return cls(mix(changes.user, SALT), cast(Keys, changes.item), changes.stamp)

    @staticmethod
    def counts(changes: Changes) -> Bools:
        """Which changes add an entry."""
        return (is_rating(changes.stamp) | is_choice(changes.stamp)) & ~changes.removed

    @property
    def time(self) -> Ints:
        return time_of(self.stamp)

    @property
    def level(self) -> Ints:
        return np.where(is_rating(self.stamp), code_of(self.stamp).astype(np.int64), CHOSEN)

    def newest(self, limit: int = RECENT_EVENTS) -> Recent:
        """At most `limit` entries. They depend on the set of entries alone, and not on how it was put together."""
        depth = 2 * limit
        while depth < len(self):
            kept = self.take(np.flatnonzero(self.stamp >= np.partition(self.stamp, -depth)[-depth]))._thinned()
            if len(kept) >= limit:
                return kept.take(slice(limit))
            depth *= 4
        return self._thinned().take(slice(limit))

    def after(self, changes: Changes, limit: int = RECENT_EVENTS) -> Recent:
        changed = Recent.of_changes(changes)
        both = Recent.concatenate([self, changed.take(np.flatnonzero(Recent.counts(changes)))])
        if changes.removed.any():
            tags, last = np.unique(changed._tags()[::-1], return_index=True)
            both = both.take(np.flatnonzero(~np.isin(both._tags(), tags[changes.removed[::-1][last]])))
        return both.newest(limit)

    def _tags(self) -> Keys:
        return mix(mix(self.person, self.item), self.stamp.view(np.uint64))

    def _thinned(self) -> Recent:
        """Newest first, with one entry for each user and item, and PER_PERSON for each user."""
        pair = mix(self.person, self.item)
        order = np.lexsort((pair, -self.stamp))
        order = order[np.sort(np.unique(pair[order], return_index=True)[1])]
        by_person = np.argsort(self.person[order], kind="stable")
        lengths = np.diff(np.flatnonzero(run_starts(self.person[order[by_person]])), append=len(order))
        return self.take(order[np.sort(by_person[ranks(lengths) < PER_PERSON])])
