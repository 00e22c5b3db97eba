"""How much of an item's popularity is owed to a campaign of top ratings."""

from typing import NamedTuple

import numpy as np

from herdless.engine.scoring.directory import Directory
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Floats, Ints
from herdless_models.crowd.tallies import sums

LEAST_RATINGS = 5
"""Fewer top ratings than these are no campaign."""


class Campaigns(NamedTuple):
    """By item."""

    held_back: Floats
    """About how many top ratings its score leaves out."""
    top_odds: Floats
    """The most top ratings that there can be for each other one, going by the mean of those that count."""

    @classmethod
    def of(cls, items: Directory, scale: Scale) -> Campaigns:
        lowered = np.maximum(-items.campaign_adjustment, 0)
        below_top = np.maximum(scale.high - np.nan_to_num(items.raw_mean) + lowered, scale.step / 100)
        return cls(items.count * lowered / below_top, np.maximum((scale.high - scale.low) / below_top - 1, 0))

    def bought(self, item: Ints, top: Bools, weight: Floats) -> Floats:
        """By item: how much of the weight of these ratings to leave out.

        Only top ratings beyond what the others among them make likely are doubted, so an old campaign costs nothing.
        """
        tops, others = (sums(item, weight * which, len(self.held_back)) for which in (top, ~top))
        return (tops - self.top_odds * others).clip(0, self.held_back)
