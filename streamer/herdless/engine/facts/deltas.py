"""What user shards tell item shards: ratings that came to stand or ceased to."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.rules import is_rating
from herdless.engine.facts.users import Changes
from herdless.engine.ordering import part_of
from herdless.events.batches import Columns, filled, optional
from herdless.events.details import Details
from herdless_models.arrays import Bools, Ints, Keys

OFFSET_SHIFT = 28
"""A position is the offset of the user shard's record, shifted by this, plus the change's number in that record."""


@dataclass(frozen=True)
class Deltas(Columns):
    """A user shard that reads its partition again gives the same deltas at the same positions, however it batches."""

    TAG = 4

    item: Keys
    user: Keys
    stamp: Ints
    removed: Bools
    source: Ints
    """The user shard."""
    position: Ints
    """Rises within a source."""
    earlier: Ints = optional(filled(0, np.uint8))
    details: Details = optional(Details.of)

    @classmethod
    def of(cls, changes: Changes, shards: int) -> Deltas:
        """The changes' `cause` becomes their position."""
        sources = part_of(changes.user, shards).astype(np.int16)
        rating = changes.item.view(np.uint64), changes.user, changes.stamp, changes.removed
        deltas = cls(*rating, sources, changes.cause, changes.earlier, changes.details.without("review", "revision"))
        return deltas.take(np.flatnonzero(is_rating(changes.stamp)))

    def unseen(self, high_water: Ints) -> Deltas:
        """The deltas beyond their source's high-water mark. `high_water` is raised to cover them."""
        beyond = self.position > high_water[self.source]
        fresh = self if beyond.all() else self.take(np.flatnonzero(beyond))
        np.maximum.at(high_water, fresh.source, fresh.position)
        return fresh
