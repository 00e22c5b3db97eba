"""A bounded cache of directory entries."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from herdless.engine.scoring.directory import Directory
from herdless_models.arrays import Keys

CAPACITY = 100_000


class DirectoryCache:
    """A `Lookup`. Its owner makes a new one when the entries may be out of date."""

    def __init__(self, read: Callable[[Keys], Directory]) -> None:
        self._read = read
        self._held = read(np.zeros(0, np.uint64))

    def __call__(self, keys: Keys) -> Directory:
        rows = self._held.find(keys)
        if (rows < 0).any() and len(new := self._read(np.unique(keys[rows < 0]))):
            kept = self._held
            if len(kept) + len(new) > CAPACITY:
                kept = kept.take(np.unique(rows[rows >= 0])).trimmed()
            both = Directory.concatenate([kept, new])
            self._held = replace(both, category=both.category.compact()).take(np.argsort(both.keys, kind="stable"))
        return self._held
