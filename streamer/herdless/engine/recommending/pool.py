"""The items and options on offer now: the model's, and those that the site's latest events have brought since."""

from functools import cached_property

import numpy as np

from herdless.engine.recommending.model import FRESH_ITEMS, CrowdModel
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.shelves import Shelves
from herdless.engine.scoring.directory import Directory, Lookup
from herdless_models.arrays import Floats, Ints, Keys, find, owners, pick

HALF_LIFE = 1000
"""Of recent popularity, in events."""
LONG_RUN = 0.05
"""The weight of the model's popularity beside the recent one."""
TREND, RARE = 0.4, 1e-5
"""The power of an item's trend, and a share too small to show one."""
LEADERS = 512
"""The model's most popular items that are ranked again with the recent ones. The rest keep their order."""
NEWCOMERS = 512
"""How many of the items that the model lacks may bring new options, or count as new."""


class Pool:
    """Item and option numbers start with the model's."""

    def __init__(self, model: CrowdModel, recent: Keys, lookup: Lookup, kind: str, also: Keys | None = None) -> None:
        """`also` are further items that need a number."""
        self.model, self._lookup, self._kind = model, lookup, kind
        keys, event = np.unique(recent if also is None else np.append(recent, also), return_inverse=True)
        self._others = keys[find(model.items, keys) < 0]
        self.items = np.append(model.items, self._others)
        self._recent = self.numbers(keys)
        weight = np.exp2(np.arange(len(recent)) / -HALF_LIFE)
        self.popularity = np.append(LONG_RUN * model.share, np.full(len(self._others), 1e-9, np.float32))
        """By item: about its share of the next choices."""
        self.popularity[self._recent] += np.bincount(event[: len(recent)], weight / weight.sum(), len(keys))

    def numbers(self, items: Keys) -> Ints:
        """-1 for an item that is not in the pool."""
        among_others = find(self._others, items)
        return np.where(among_others < 0, find(self.model.items, items), len(self.model.items) + among_others)

    def option_numbers(self, options: Keys) -> Ints:
        order = np.argsort(self.options)
        return np.append(order, -1)[find(self.options[order], options)]

    def by_popularity(self, items: Ints) -> Ints:
        return items[np.argsort(-self.popularity[items], kind="stable")]

    @cached_property
    def trend(self) -> Floats:
        """For the model's items: how much more popular each is now than it was. Co-occurrence is corrected by it."""
        return ((self.popularity[: len(self.model.items)] + RARE) / (self.model.share + RARE)) ** TREND

    @cached_property
    def ranking(self) -> Ints:
        leading = np.zeros(len(self.items), bool)
        leading[self._recent] = leading[self.model.ranking[:LEADERS]] = True
        rest = self.model.ranking[~leading[self.model.ranking]]
        return np.append(self.by_popularity(np.flatnonzero(leading)), rest)

    @cached_property
    def options(self) -> Keys:
        return np.append(self.model.norms.options, self._membership.keys[self._new_options])

    @cached_property
    def option_names(self) -> list[str]:
        return self.model.option_names + pick(self._membership.names, self._new_options)

    @cached_property
    def shelves(self) -> Shelves:
        """One for each option."""
        membership = self._membership
        item = self.numbers(self._newcomers.keys)[owners(membership.starts)]
        order = np.argsort(-self.popularity[item], kind="stable")
        shelf = self.option_numbers(membership.keys)[membership.option]
        return self.model.shelves.followed_by(Shelves.of(shelf[order], item[order], len(self.options)))

    @cached_property
    def fresh(self) -> Ints:
        """The items to be given a chance."""
        since = self._newcomers.keys[self._newcomers.first_seen > self.model.newest]
        return np.append(self.model.fresh, self.numbers(since[:FRESH_ITEMS]))

    @cached_property
    def _newcomers(self) -> Directory:
        keys = np.sort(self.items[self.by_popularity(np.arange(len(self.model.items), len(self.items)))[:NEWCOMERS]])
        directory = self._lookup(keys)
        rows = directory.find(keys)
        return directory.take(rows[rows >= 0])

    @cached_property
    def _membership(self) -> Membership:
        return Membership.of(self._newcomers.keys, self._newcomers, self._kind)

    @cached_property
    def _new_options(self) -> Ints:
        return np.flatnonzero(find(self.model.norms.options, self._membership.keys) < 0)[:NEWCOMERS]
