"""The registry of candidate sources. A new one is a file here and a line below; the blend learns what it is worth."""

from typing import Protocol

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.ranking.lists import Links
from herdless_models.ranking.past import Past
from herdless_models.ranking.sources.next_item import NextItem
from herdless_models.ranking.sources.taste import Taste


class Source(Protocol):
    """A user's evidence for an item is the sum, over their own items, of a weight times the link from there.

    The weight is the product of the item's strength, of `by_age` and, as far as it is disliked, of `disliked`.
    """

    @property
    def default_weight(self) -> float:
        """Of the log of its evidence, on a site that is too small to learn a blend."""

    def fit(self, crowd: Past, items: int) -> Links:
        """Learn from a sample, which may be empty, and whose items all have a number."""

    @property
    def by_age(self) -> Floats:
        """For the user's latest item, the one before, and so on. Earlier ones count for nothing."""

    @property
    def disliked(self) -> float:
        """What a disliked item counts for."""


SOURCES: dict[str, Source] = {"next": NextItem(), "taste": Taste()}
"""The last also says which items are alike, for a list's reasons and for the rule on dislikes."""


def weights_by_age() -> Floats:
    """(sources, ages)"""
    weights = [source.by_age for source in SOURCES.values()]
    return np.array([np.pad(own, (0, max(map(len, weights)) - len(own))) for own in weights])


def fit_links(crowd: Past, items: int) -> Links:
    """Those of every source, stacked."""
    if not items:
        return Links(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
    return Links.stacked([source.fit(crowd, items) for source in SOURCES.values()])
