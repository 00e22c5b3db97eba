"""What is known of some items: the part of the item tables that recommendations and listings read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from herdless.events.batches import Columns, filled, optional
from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Floats, Ints, Keys, find


@dataclass(frozen=True)
class Directory(Columns):
    """One row per item, sorted by key. Scores are on the rating scale; an unrated item has its category's prior."""

    keys: Keys
    name: Texts
    title: Texts
    category: Texts
    """Never absent. Names are joined by `|`, and the first picks the score model."""
    available: Bools
    first_seen: Ints
    """The time of the item's earliest event."""
    count: Ints
    raw_mean: Floats
    """NaN for an unrated item."""
    score: Floats
    score_low: Floats
    score_high: Floats
    herding_adjustment: Floats
    campaign_adjustment: Floats = optional(filled(0, np.float64))
    tags: Texts = optional(Texts.absent)
    """Joined by `|`."""
    deleted: Bools = optional(filled(0, np.bool_))

    def find(self, keys: Keys) -> Ints:
        """The row of each key, or -1."""
        return find(self.keys, keys)


Lookup = Callable[[Keys], Directory]
"""Gives a directory with those of the keys that are known, and maybe many more. It may cost a round trip."""
