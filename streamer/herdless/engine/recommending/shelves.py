"""Lists of items, best first."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Ints, owners, spans, starts_of


@dataclass(frozen=True)
class Shelves:
    """Item numbers, ragged by shelf."""

    starts: Ints
    item: Ints

    @classmethod
    def of(cls, shelf: Ints, item: Ints, shelves: int) -> "Shelves":
        """Each item on its shelf, in the order given; a shelf of -1 is none."""
        placed = np.flatnonzero(shelf >= 0)
        order = placed[np.argsort(shelf[placed], kind="stable")]
        return cls(starts_of(np.bincount(shelf[placed], minlength=shelves)), item[order].astype(np.int32))

    @classmethod
    def single(cls, item: Ints) -> "Shelves":
        return cls(np.array([0, len(item)]), item)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def fronts(self, shelves: Ints, depth: int | Ints) -> tuple[Ints, Ints]:
        """The first items of these shelves, end to end, and the place in `shelves` that each is from."""
        lengths = np.minimum(self.starts[shelves + 1] - self.starts[shelves], depth)
        return self.item[spans(self.starts[shelves], lengths)], np.repeat(np.arange(len(shelves)), lengths)

    def followed_by(self, more: "Shelves") -> "Shelves":
        """With the items of `more`, which may have further shelves, at the back."""
        ends = np.pad(self.starts, (0, len(more.starts) - len(self.starts)), "edge")
        return Shelves(ends + more.starts, np.insert(self.item, ends[1:][owners(more.starts)], more.item))
