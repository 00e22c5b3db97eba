"""Numbered lists of items."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, spans, starts_of


@dataclass(frozen=True)
class ItemLists:
    """Item numbers, ragged by list, best first."""

    starts: Ints
    item: Ints

    @classmethod
    def of(cls, owner: Ints, item: Ints, lists: int) -> ItemLists:
        """Each item in its owner's list, in the order given; an owner of -1 is none."""
        placed = np.flatnonzero(owner >= 0)
        order = placed[np.argsort(owner[placed], kind="stable")]
        return cls(starts_of(np.bincount(owner[placed], minlength=lists)), item[order].astype(np.int32))

    @classmethod
    def single(cls, item: Ints) -> ItemLists:
        return cls(np.array([0, len(item)]), item.astype(np.int32, copy=False))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def row(self, number: int) -> Ints:
        return self.item[self.starts[number] : self.starts[number + 1]]

    def fronts(self, lists: Ints, depth: int | Ints) -> tuple[Ints, Ints]:
        """The first items of these lists, end to end, and the place in `lists` that each is from."""
        lengths = np.minimum(self.starts[lists + 1] - self.starts[lists], depth)
        return self.item[spans(self.starts[lists], lengths)], np.repeat(np.arange(len(lists)), lengths)

    def followed_by(self, more: ItemLists) -> ItemLists:
        """With the items of `more`, which may have further lists, at the back."""
        ends = np.pad(self.starts, (0, len(more.starts) - len(self.starts)), "edge")
        return ItemLists(ends + more.starts, np.insert(self.item, ends[1:][owners(more.starts)], more.item))


@dataclass(frozen=True)
class Links:
    """For each item, the others that it suggests, strongest first. A weight is about a chance of being chosen."""

    starts: Ints
    item: Ints
    weight: Floats

    @classmethod
    def stacked(cls, tables: list[Links]) -> Links:
        """Tables of the same items, end to end: row `t × items + i` is item i's in table t."""
        lengths, item, weight = zip(*((np.diff(t.starts), t.item, t.weight) for t in tables), strict=True)
        return cls(starts_of(np.concatenate(lengths)), np.concatenate(item), np.concatenate(weight))
