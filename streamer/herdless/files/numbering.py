"""Numbering hashes in the order in which they first come, a batch at a time."""

import numpy as np

from herdless_models.arrays import Ints, Keys

EMPTY = 0


class Numbering:
    """A hash table that probes for a whole batch at once. Unlike Polars' grouping, it keeps what it has learned."""

    def __init__(self) -> None:
        self._hashes, self._numbers, self._count = np.zeros(0, np.uint64), np.zeros(0, np.int32), 0

    def number(self, hashes: Keys) -> tuple[Ints, Ints]:
        """The number of each hash, and the rows at which new ones first stand."""
        self._make_room(self._count + len(hashes))
        slots = self._slots(np.maximum(hashes, EMPTY + 1))
        numbers = self._numbers.take(slots)
        new = np.flatnonzero(numbers < 0)
        firsts = np.sort(new[np.unique(slots[new], return_index=True)[1]])
        self._numbers[slots[firsts]] = self._count + np.arange(len(firsts))
        self._count += len(firsts)
        numbers[new] = self._numbers[slots[new]]
        return numbers.astype(np.min_scalar_type(self._count)), firsts

    def _make_room(self, count: int) -> None:
        """For so many hashes, in a table that is at most half full."""
        if 2 * count > len(self._hashes):
            used, size = np.flatnonzero(self._hashes), 2 << count.bit_length()
            hashes, numbers = self._hashes[used], self._numbers[used]
            self._hashes, self._numbers = np.zeros(size, np.uint64), np.full(size, -1, np.int32)
            self._numbers[self._slots(hashes)] = numbers

    def _slots(self, hashes: Keys) -> Ints:
        """Where each hash lies, once those that are new have taken the next empty slot from their own on."""
        table = self._hashes
        slots = (hashes >> np.uint64(65 - len(table).bit_length())).view(np.int64)
        rows = np.flatnonzero(table.take(slots) != hashes)
        while len(rows):
            at, wanted = slots[rows], hashes[rows]
            empty = np.flatnonzero(table.take(at) == EMPTY)
            table[at[empty]] = wanted[empty]
            rows = rows[table.take(at) != wanted]
            slots[rows] = (slots[rows] + 1) & (len(table) - 1)
        return slots
