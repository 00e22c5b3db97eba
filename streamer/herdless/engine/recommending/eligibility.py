"""Which items and options may be offered to each user of a batch."""

import numpy as np

from herdless.engine.recommending.pool import Pool
from herdless.engine.recommending.shelves import Shelves
from herdless.engine.scoring.directory import Lookup
from herdless_models.arrays import Bools, Floats, Ints, distinct, find
from herdless_models.crowd.ranking import highest, pair_codes, rank_in_group

UNKNOWN, AVAILABLE, BARRED = 0, 1, 2
SPARE = 16
"""A first search looks this far past what it wants, which is enough for nearly everyone."""
WIDENING = 8
SIEVE = 256
"""A table of the items that a user has had, modulo this, spares most pairs a search."""


class Eligibility:
    """An item is eligible if it is available now, is not excluded, and the user has not had it."""

    def __init__(self, pool: Pool, lookup: Lookup, users: int, user: Ints, had: Ints, excluded: Ints) -> None:
        """`user` has `had` each item; these and `excluded` are item numbers."""
        self._pool, self._lookup = pool, lookup
        self.had = np.sort(pair_codes(user, had))
        self._maybe_had = np.zeros((users, SIEVE), bool)
        self._maybe_had[user, had & SIEVE - 1] = True
        self._counts = np.bincount(user, minlength=users)
        self._status = np.full(len(pool.items), UNKNOWN, np.int8)
        self._status[excluded] = BARRED

    def available(self, items: Ints) -> Bools:
        """It asks about each item once, so the answers within a batch agree."""
        if len(unknown := distinct(items[self._status[items] == UNKNOWN], len(self._status))[0]):
            keys = self._pool.items[unknown]
            directory = self._lookup(np.sort(keys))
            rows = directory.find(keys)
            self._status[unknown] = BARRED
            self._status[unknown[rows >= 0][directory.available[rows[rows >= 0]]]] = AVAILABLE
        answer: Bools = self._status[items] == AVAILABLE
        return answer

    def allows(self, user: Ints, item: Ints) -> Bools:
        return self.available(item) & self._unseen(user, item)

    def first(self, shelves: Shelves, shelf: Ints, user: Ints, wanted: int) -> Ints:
        """For each pair of shelf and user, the first eligible items, as (pairs, wanted), filled out with -1."""
        found, pending, depth = np.full((len(user), wanted), -1), np.arange(len(user)), wanted + SPARE
        while len(pending):
            used, place = np.unique(shelf[pending], return_inverse=True)
            item, source = shelves.fronts(used, depth)
            stocked = Shelves.of(np.where(self.available(item), source, -1), item, len(used))
            item, pair = stocked.fronts(place, wanted + self._counts[user[pending]])
            unseen = np.flatnonzero(self._unseen(user[pending][pair], item))
            item, pair = item[unseen], pair[unseen]
            rank = rank_in_group(pair, len(pending))
            early = np.flatnonzero(rank < wanted)
            found[pending[pair[early]], rank[early]] = item[early]
            pending = pending[(found[pending, -1] < 0) & (shelves.lengths[shelf[pending]] > depth)]
            depth *= WIDENING
        return found

    def best_options(self, index: Floats, wanted: int) -> tuple[Ints, Ints]:
        """Each user's best options that have an eligible item, and the first such item; -1 where there are too few."""
        options, items = np.full((2, len(index), wanted), -1)
        pending, width = np.arange(len(index) if index.shape[1] else 0), wanted
        while len(pending):
            top = highest(index[pending], width)
            proof = self.first(self._pool.shelves, top.ravel(), np.repeat(pending, top.shape[1]), 1).reshape(top.shape)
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
        unseen[rows] = find(self.had, pair_codes(user[rows], item[rows])) < 0
        return unseen
