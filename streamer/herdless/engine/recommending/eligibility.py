"""Which items and options may be offered to each user of a batch."""

from functools import cached_property

import numpy as np

from herdless.engine.recommending.audience import Audience
from herdless_models.arrays import Bools, Floats, Ints, find
from herdless_models.crowd.picking import highest, pair_codes, rank_in_group
from herdless_models.ranking.lists import ItemLists

SPARE = 32
"""A first search looks this far past what it wants, which is enough for nearly everyone."""
WIDENING = 8


class Eligibility:
    """An item is eligible if it is on offer now, is not excluded, and is not ruled out for the user."""

    def __init__(self, audience: Audience, excluded: Ints) -> None:
        """`excluded` are item numbers."""
        self._audience, self._pool, self._excluded = audience, audience.pool, np.sort(excluded)
        self._counts = np.bincount(audience.history.user[audience.ruled_out], minlength=len(audience))

    def available(self, items: Ints) -> Bools:
        offered = self._pool.on_offer(items)
        return offered & (find(self._excluded, items) < 0) if len(self._excluded) else offered

    def allows(self, user: Ints, item: Ints) -> Bools:
        return self.available(item) & self._unseen(user, item)

    def first(self, lists: ItemLists, number: Ints, user: Ints, wanted: int) -> Ints:
        """For each pair of list and user, the first eligible items, as (pairs, wanted), filled out with -1."""
        found, pending, depth = np.full((len(user), wanted), -1), np.arange(len(user)), wanted + SPARE
        reach = 2 * wanted
        while len(pending):
            used, place = np.unique(number[pending], return_inverse=True)
            item, source = lists.fronts(used, depth)
            offered = ItemLists.of(np.where(self.available(item), source, -1), item, len(used))
            if lists is self._pool.by_option:
                self._pool.stock[used] = np.maximum(self._pool.stock[used], offered.lengths)
            item, pair = offered.fronts(place, np.minimum(wanted + self._counts[user[pending]], reach))
            unseen = np.flatnonzero(self._unseen(user[pending][pair], item))
            item, pair = item[unseen], pair[unseen]
            rank = rank_in_group(pair, len(pending))
            early = np.flatnonzero(rank < wanted)
            found[pending[pair[early]], rank[early]] = item[early]
            pending = pending[(found[pending, -1] < 0) & (lists.lengths[number[pending]] > reach)]
            reach *= WIDENING
            depth = max(depth, reach)
        return found

    def best_options(self, index: Floats, wanted: int) -> Ints:
        """Each user's best options that have an eligible item; -1 where there are too few."""
        options = np.full((len(index), wanted), -1)
        pending, width = np.arange(len(index) if index.shape[1] else 0), wanted
        while len(pending):
            top = highest(index[pending], width)
            stocked = self._stocked(pending, top)
            if top.shape == options.shape and stocked.all():
                return top
            rank = stocked.cumsum(axis=1) - 1
            row, column = np.nonzero(stocked & (rank < wanted))
            options[pending[row], rank[row, column]] = top[row, column]
            pending = pending[(options[pending, -1] < 0) & (width < index.shape[1])]
            width *= WIDENING
        return options

    def _stocked(self, users: Ints, options: Ints) -> Bools:
        """An option surely has an eligible item if it has more on offer than the user can have ruled out."""
        stocked: Bools = self._pool.stock[options] > self._counts[users, None] + len(self._excluded)
        if not stocked.all():
            row, column = np.nonzero(~stocked)
            stocked[row, column] = self.first(self._pool.by_option, options[row, column], users[row], 1)[:, 0] >= 0
        return stocked

    def _unseen(self, user: Ints, item: Ints) -> Bools:
        unseen: Bools = find(self._ruled_out, pair_codes(user, item)) < 0
        return unseen

    @cached_property
    def _ruled_out(self) -> Ints:
        history, rows = self._audience.history, self._audience.ruled_out
        return np.sort(pair_codes(history.user[rows], history.item[rows]))
