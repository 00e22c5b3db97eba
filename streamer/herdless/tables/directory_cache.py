"""A bounded cache of directory entries."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from herdless.engine.scoring.directory import Directory
from herdless_models.arrays import Keys

CAPACITY = 100_000
CALL_COST, KEY_COST = 2000, 5
"""What it costs to piece an answer together from both parts, and for each key, in entries that could be merged."""


class DirectoryCache:
    """A `Lookup` that any thread may use. Its owner makes a new one when the entries may be out of date.

    New entries are kept apart until that has cost as much as a merge would, so a miss costs little in a large cache.
    """

    def __init__(self, read: Callable[[Keys], Directory]) -> None:
        self._read, self._nothing = read, read(np.zeros(0, np.uint64))
        self._parts, self._spent = (self._nothing, self._nothing), 0

    def __call__(self, keys: Keys) -> Directory:
        held, new = self._parts
        lacking = keys[held.find(keys) < 0]
        if len(unread := lacking[new.find(lacking) < 0]) and len(found := self._read(np.unique(unread))):
            new = _merged(new, found)
            self._parts = held, new
        if not (len(lacking) and len(new)):
            return held
        self._spent += CALL_COST + KEY_COST * len(keys)
        if self._spent < len(held):
            return _merged(_among(held, keys), _among(new, lacking))
        held = _merged(held if len(held) + len(new) <= CAPACITY else _among(held, keys), new)
        held = replace(held, category=held.category.compact())
        self._parts, self._spent = (held, self._nothing), 0
        return held


def _among(directory: Directory, keys: Keys) -> Directory:
    rows = directory.find(keys)
    return directory.take(np.unique(rows[rows >= 0])).trimmed()


def _merged(first: Directory, second: Directory) -> Directory:
    both = Directory.concatenate([first, second])
    return both.take(np.argsort(both.keys, kind="stable"))
