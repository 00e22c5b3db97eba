"""The site's latest ratings and choices by their own time, from which recent popularity is counted."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from herdless.engine.facts.rules import code_of, time_of
from herdless.engine.facts.users import Changes
from herdless.engine.ordering import mix
from herdless.events.batches import WITHDRAWN, Columns
from herdless_models.arrays import Ints, Keys

RECENT_EVENTS = 8192


@dataclass(frozen=True)
class Recent(Columns):
    time: Ints
    tag: Keys
    """Tells facts apart, and orders equal times, without saying whose they are."""
    item: Keys

    @classmethod
    def empty(cls) -> "Recent":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.uint64), np.zeros(0, np.uint64))

    def newest(self, limit: int = RECENT_EVENTS) -> "Recent":
        """At most `limit` entries, newest first."""
        rows = np.arange(len(self))
        if len(self) > limit:
            rows = rows[self.time >= np.partition(self.time, -limit)[-limit]]
        return self.take(rows[np.lexsort((self.tag[rows], -self.time[rows]))[:limit]])

    def after(self, changes: Changes, limit: int = RECENT_EVENTS) -> "Recent":
        tag = mix(mix(changes.user, cast(Keys, changes.identity)), changes.stamp.view(np.uint64))
        added = np.flatnonzero(~changes.removed & (code_of(changes.stamp) != WITHDRAWN))
        both = Recent.concatenate([self, Recent(time_of(changes.stamp), tag, cast(Keys, changes.item)).take(added)])
        if changes.removed.any():
            both = both.take(np.flatnonzero(~np.isin(both.tag, tag[changes.removed])))
        return both.newest(limit)
