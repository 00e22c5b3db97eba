"""Which options each item belongs to."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.scoring.directory import Directory
from herdless.events.limits import DEFAULT_CATEGORY
from herdless.events.texts import Texts, keys_of
from herdless_models.arrays import Floats, Ints, Keys, distinct, owners, pick, starts_of, take_rows
from herdless_models.crowd.tallies import sums


@dataclass(frozen=True)
class ItemOptions:
    """The options of some items, ragged by item. Every item has at least one."""

    keys: Keys
    """Of the distinct options, sorted."""
    starts: Ints
    option: Ints


@dataclass(frozen=True)
class Membership(ItemOptions):
    names: list[str]
    """Of the distinct options."""

    @classmethod
    def of(cls, items: Keys, directory: Directory, kind: str) -> Membership:
        """`items` are sorted and distinct. One that the directory lacks is in the default category."""
        rows = directory.find(items)
        if kind == "item":
            return cls(items, np.arange(len(items) + 1), np.arange(len(items)), _at(directory.name, rows, "").tolist())
        written = _at(directory.category, rows, DEFAULT_CATEGORY)
        parts = [text.split("|") for text in written.values]
        flat = [name for part in parts for name in part]
        keys, first, option = np.unique(keys_of(flat), return_index=True, return_inverse=True)
        index, starts = take_rows(starts_of(np.array([len(part) for part in parts], np.int64)), written.codes)
        return cls(keys, starts, option[index], pick(flat, first))

    def averaged(self, by_option: Floats) -> Floats:
        """For each item, the mean over its options."""
        return sums(owners(self.starts), by_option[self.option], len(self.starts) - 1) / np.diff(self.starts)


def _at(texts: Texts, rows: Ints, absent: str) -> Texts:
    """These rows, with `absent` for -1, and no text that they do not use."""
    known = rows >= 0
    codes = np.full(len(rows), len(texts.values))
    codes[known] = texts.codes[rows[known]]
    used, codes = distinct(codes, len(texts.values) + 1)
    return Texts(codes, pick(texts.values, used[used < len(texts.values)]) + [absent] * (not known.all()))
