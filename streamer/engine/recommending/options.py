"""Which options each item belongs to."""

from dataclasses import dataclass

import numpy as np

from herdless.models.arrays import Floats, Ints, Keys, owners, starts_of, take_rows
from herdless.models.crowd.tallies import sums
from herdless.streamer.engine.directory import Directory
from herdless.streamer.events.limits import DEFAULT_CATEGORY
from herdless.streamer.events.texts import keys_of, pick


@dataclass(frozen=True)
class Membership:
    """The options of some items, ragged by item. Every item has at least one."""

    keys: Keys
    """Of the distinct options, sorted."""
    names: list[str]
    starts: Ints
    option: Ints

    @classmethod
    def of(cls, items: Keys, directory: Directory, kind: str) -> "Membership":
        """`items` are sorted and distinct. One that the directory lacks is in the default category."""
        rows = directory.find(items)
        if kind == "item":
            names = _texts(directory.name.values, directory.name.codes, rows, "")
            return cls(items, names, np.arange(len(items) + 1), np.arange(len(items)))
        written = _texts(directory.category.values, directory.category.codes, rows, DEFAULT_CATEGORY)
        distinct = {text: code for code, text in enumerate(dict.fromkeys(written))}
        parts = [text.split("|") for text in distinct]
        flat = [name for part in parts for name in part]
        keys, first, option = np.unique(keys_of(flat), return_index=True, return_inverse=True)
        codes = np.fromiter(map(distinct.__getitem__, written), np.int64, len(written))
        index, starts = take_rows(starts_of(np.array([len(part) for part in parts], np.int64)), codes)
        return cls(keys, pick(flat, first), starts, option[index])

    def averaged(self, by_option: Floats) -> Floats:
        """For each item, the mean over its options."""
        return sums(owners(self.starts), by_option[self.option], len(self.starts) - 1) / np.diff(self.starts)


def _texts(values: list[str], codes: Ints, rows: Ints, absent: str) -> list[str]:
    known = rows >= 0
    if known.all():
        return pick(values, codes[rows])
    texts = np.full(len(rows), absent, object)
    texts[known] = pick(values, codes[rows[known]])
    return list(texts)
