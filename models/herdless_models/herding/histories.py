"""Items' ratings in the order that they were given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Ints, spans, starts_of, take_rows, windows

SLICE_RATINGS = 1 << 17
GENUINE, FAKE = 1, 2
"""A moderator's verdict on the period in which a rating lies. 0 is none."""

DEFAULTS: dict[str, np.generic] = {
    "time": np.int64(0),
    "timed": np.True_,
    "rater": np.uint64(0),
    "newcomer": np.False_,
    "weight": np.float32(1),
    "verdict": np.uint8(0),
    "blind": np.False_,
    "shown": np.float32(np.nan),
    "skipped": np.int32(0),
    "skipped_levels": np.int32(0),
}
"""What else may be known of a rating, and its value if it is not.

`time` is in µs, or if not `timed` a row of a file. `rater` is a key, and a `newcomer` had rated nothing before. A
`blind` rater saw no ratings, and `shown` is the mean level that another saw, if the site says. Where a sample leaves
out the middle of a history, `skipped` counts the earlier ratings that are missing, and `skipped_levels` is their sum.
"""


@dataclass(frozen=True)
class Histories:
    """Rating levels (0 to `n_levels` - 1) in time order, ragged by item. An item may be empty."""

    levels: NDArray[np.uint8]
    starts: Ints
    n_levels: int
    known: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Those of the columns in DEFAULTS that are known, with one value for each rating."""

    @classmethod
    def concatenate(cls, parts: list[Histories]) -> Histories:
        levels, lengths = map(np.concatenate, zip(*((part.levels, part.lengths) for part in parts), strict=True))
        names = {name for part in parts for name in part.known}
        known = {name: np.concatenate([part.column(name) for part in parts]) for name in names}
        return cls(levels, starts_of(lengths), parts[0].n_levels, known)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def column(self, name: str) -> NDArray[Any]:
        """One of DEFAULTS, for each rating."""
        if name in self.known:
            return np.ascontiguousarray(self.known[name], DEFAULTS[name].dtype)
        return np.full(len(self.levels), DEFAULTS[name])

    def having(self, **columns: NDArray[Any]) -> Histories:
        return Histories(self.levels, self.starts, self.n_levels, self.known | columns)

    def take(self, rows: Ints) -> Histories:
        return self if np.array_equal(rows, np.arange(len(self))) else self._at(*take_rows(self.starts, rows))

    def rows(self, first: int, stop: int) -> Histories:
        """Consecutive items, without a copy."""
        starts = self.starts[first : stop + 1]
        return self._at(slice(starts[0], starts[-1]), starts - starts[0])

    def between(self, first: Ints | int, stop: Ints | int) -> Histories:
        """Each item's ratings at positions `first` up to `stop`, as far as it has them."""
        first = np.minimum(first, self.lengths)
        lengths = np.clip(stop, first, self.lengths) - first
        if (lengths == self.lengths).all():
            return self
        return self._at(spans(self.starts[:-1] + first, lengths), starts_of(lengths))

    def where(self, kept: NDArray[np.bool_]) -> Histories:
        """Only these ratings."""
        dropped = np.flatnonzero(~kept)
        return self._at(kept, self.starts - dropped.searchsorted(self.starts)) if len(dropped) else self

    def backwards(self) -> Histories:
        """Each item's levels, last first."""
        index = np.repeat(self.starts[:-1] + self.starts[1:] - 1, self.lengths) - np.arange(len(self.levels))
        return Histories(self.levels[index], self.starts, self.n_levels)

    def histograms(self) -> Ints:
        """Counts, (items, levels)."""
        counts = np.zeros((len(self), self.n_levels), np.int64)
        for flat, rows, _, lengths in windows(self.starts, SLICE_RATINGS):
            cell = np.arange(len(lengths)).repeat(lengths) * self.n_levels + self.levels[flat]
            counts[rows] += np.bincount(cell, minlength=counts[rows].size).reshape(-1, self.n_levels)
        return counts

    def slices(self) -> Iterator[tuple[int, Histories]]:
        """Runs of whole items, each with its first row, small enough for temporaries to stay in the cache."""
        for first, stop in row_runs(self.starts, SLICE_RATINGS):
            yield first, self.rows(first, stop)

    def _at(self, index: NDArray[Any] | slice, starts: Ints) -> Histories:
        known = {name: values[index] for name, values in self.known.items()}
        return Histories(self.levels[index], starts, self.n_levels, known)


def row_runs(starts: Ints, entries: int) -> list[tuple[int, int]]:
    """Cut ragged rows into one or more runs of about so many entries: each run's first row, and the row after it."""
    rows = len(starts) - 1
    cuts = np.searchsorted(starts, np.arange(entries, starts[-1], entries))
    return list(pairwise([0, *sorted(set(cuts.tolist()) - {rows}), rows]))
