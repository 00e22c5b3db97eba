"""Which items and options may be offered to each user of a batch."""

import numpy as np

from herdless.engine.recommending.pool import Pool
from herdless_models.arrays import Bools, Floats, Ints, distinct, find
from herdless_models.crowd.picking import highest, pair_codes, rank_in_group
from herdless_models.ranking.lists import ItemLists

UNKNOWN, AVAILABLE, BARRED = 0, 1, 2
SPARE = 16
"""A first search looks this far past what it wants, which is enough for nearly everyone."""
WIDENING = 8
SIEVE = 256
"""A table of the items that a user has had, modulo this, spares most pairs a search."""


class Eligibility:
    """An item is eligible if it is on offer now, is not excluded, and is not ruled out for the user."""

    def __init__(self, pool: Pool, users: int, user: Ints, had: Ints, excluded: Ints) -> None:
        """`user` has `had` each item; these and `excluded` are item numbers."""
        self._pool = pool
        self._had = np.sort(pair_codes(user, had))
        self._maybe_had = np.zeros((users, SIEVE), bool)
        self._maybe_had[user, had & SIEVE - 1] = True
        self._counts = np.bincount(user, minlength=users)
        self._status = np.full(len(pool), UNKNOWN, np.int8)
        self._status[excluded] = BARRED

    def available(self, items: Ints) -> Bools:
        """It asks about each item once, so the answers within a batch agree."""
        if len(unknown := distinct(items[self._status[items] == UNKNOWN], len(self._status))[0]):
            self._status[unknown] = np.where(self._pool.on_offer(unknown), AVAILABLE, BARRED)
        answer: Bools = self._status[items] == AVAILABLE
        return answer

    def allows(self, user: Ints, item: Ints) -> Bools:
        return self.available(item) & self._unseen(user, item)

    def first(self, lists: ItemLists, number: Ints, user: Ints, wanted: int) -> Ints:
        """For each pair of list and user, the first eligible items, as (pairs, wanted), filled out with -1."""
        found, pending, depth = np.full((len(user), wanted), -1), np.arange(len(user)), wanted + SPARE
        while len(pending):
            used, place = np.unique(number[pending], return_inverse=True)
            item, source = lists.fronts(used, depth)
            offered = ItemLists.of(np.where(self.available(item), source, -1), item, len(used))
            item, pair = offered.fronts(place, wanted + self._counts[user[pending]])
            unseen = np.flatnonzero(self._unseen(user[pending][pair], item))
            item, pair = item[unseen], pair[unseen]
            rank = rank_in_group(pair, len(pending))
            early = np.flatnonzero(rank < wanted)
            found[pending[pair[early]], rank[early]] = item[early]
            pending = pending[(found[pending, -1] < 0) & (lists.lengths[number[pending]] > depth)]
            depth *= WIDENING
        return found

    def best_options(self, index: Floats, wanted: int) -> tuple[Ints, Ints]:
        """Each user's best options that have an eligible item, and the first such item; -1 where there are too few."""
        options, items = np.full((2, len(index), wanted), -1)
        pending, width = np.arange(len(index) if index.shape[1] else 0), wanted
        while len(pending):
            top = highest(index[pending], width)
            proof = self.first(self._pool.by_option, top.ravel(), np.repeat(pending, top.shape[1]), 1).reshape(
                top.shape
            )
            rank = np.cumsum(proof >= 0, axis=1) - 1
            row, column = np.nonzero((proof >= 0) & (rank < wanted))
            options[pending[row], rank[row, column]] = top[row, column]
            items[pending[row], rank[row, column]] = proof[row, column]
            pending = pending[(options[pending, -1] < 0) & (width < index.shape[1])]
            width *= WIDENING
        return options, items

    def _unseen(self, user: Ints, item: Ints) -> Bools:
        unseen: Bools = ~self._maybe_had.take(user * SIEVE + (item & SIEVE - 1))
        rows = np.flatnonzero(~unseen)
        unseen[rows] = find(self._had, pair_codes(user[rows], item[rows])) < 0
        return unseen
