"""The registry of candidate sources. A new one is a file here and a line below; the blend learns what it is worth."""

from typing import Protocol

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.ranking.lists import Links
from herdless_models.ranking.past import Past
from herdless_models.ranking.sources.next_item import NextItem
from herdless_models.ranking.sources.taste import Taste


class Source(Protocol):
    """A user's evidence for an item is the sum, over their own items, of `weigh` times the link from there."""

    @property
    def default_weight(self) -> float:
        """Of the log of its evidence, on a site that is too small to learn a blend."""

    def fit(self, crowd: Past, items: int) -> Links:
        """Learn from a sample, which may be empty, and whose items all have a number."""

    def weigh(self, users: Past) -> Floats:
        """How much each entry counts. A bounded number of each user's are above 0."""


SOURCES: dict[str, Source] = {"next": NextItem(), "taste": Taste()}
"""The last also says which items are alike, for a list's reasons and for the rule on dislikes."""


def fit_links(crowd: Past, items: int) -> Links:
    """Those of every source, stacked."""
    if not items:
        return Links(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
    return Links.stacked([source.fit(crowd, items) for source in SOURCES.values()])
