"""The items that users have had: what sources learn from, and what they start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, starts_of

VISIT_GAP = 3600 * 10**6
"""Microseconds without an event, after which a user's next one begins a new visit."""


@dataclass(frozen=True)
class Past:
    """Ragged by user, oldest first. An item comes once for each user, at the time when they last had it."""

    starts: Ints
    item: Ints
    """Its number, or -1 if it has none."""
    strength: Floats
    """How far the user went with the item, where 1 is usual on the site. A view is less than a purchase."""
    liking: Floats
    """From 0 for a dislike to 1. It is 1 where they gave no rating."""

    @cached_property
    def by_item(self) -> Ints:
        """(entries, 3) in order of item: each one's place, and the first and the stop of its user's."""
        order = np.sort(self.item.astype(np.int64) << 32 | np.arange(len(self.item))) & 0xFFFFFFFF
        starts = self.starts.astype(np.int32)
        user = owners(self.starts)[order]
        return np.stack([order, starts[user], starts[1:][user]], axis=1, dtype=np.int32)

    def without(self, entries: Ints) -> Past:
        kept = np.ones(len(self.item), bool)
        kept[entries] = False
        return Past(starts_of(kept)[self.starts], self.item[kept], self.strength[kept], self.liking[kept])

    def __len__(self) -> int:
        return len(self.starts) - 1
