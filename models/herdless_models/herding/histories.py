"""Items' rating histories, and the compact summaries that every model scores from.

A summary cuts a history into blocks that double in length (rating 1, 2, 3-4, 5-8, ...). Each block keeps its count per
level and the sum of the history vectors x_i (section 3.1) that its raters saw. Nothing in it depends on a model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Floats, Ints, ranks, spans, starts_of, sum_rows, sums_before, take_rows, windows

SLICE_RATINGS = 1 << 17


@dataclass(frozen=True)
class Histories:
    """Rating levels (0 to `n_levels` - 1) in time order, ragged by item. An item may be empty."""

    levels: NDArray[np.uint8]
    starts: Ints
    n_levels: int

    @classmethod
    def concatenate(cls, parts: list["Histories"]) -> "Histories":
        levels, lengths = map(np.concatenate, zip(*((part.levels, part.lengths) for part in parts), strict=True))
        return cls(levels, starts_of(lengths), parts[0].n_levels)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def take(self, rows: Ints) -> "Histories":
        index, starts = take_rows(self.starts, rows)
        return Histories(self.levels[index], starts, self.n_levels)

    def rows(self, first: int, stop: int) -> "Histories":
        """Consecutive items, without a copy."""
        starts = self.starts[first : stop + 1]
        return Histories(self.levels[starts[0] : starts[-1]], starts - starts[0], self.n_levels)

    def between(self, first: Ints | int, stop: Ints | int) -> "Histories":
        """Each item's ratings at positions `first` up to `stop`, as far as it has them."""
        first = np.minimum(first, self.lengths)
        lengths = np.clip(stop, first, self.lengths) - first
        return Histories(self.levels[spans(self.starts[:-1] + first, lengths)], starts_of(lengths), self.n_levels)

    def backwards(self) -> "Histories":
        """Each item's ratings, last first."""
        index = np.repeat(self.starts[:-1] + self.starts[1:] - 1, self.lengths) - np.arange(len(self.levels))
        return Histories(self.levels[index], self.starts, self.n_levels)

    def histograms(self) -> Ints:
        """Counts, (items, levels)."""
        counts = np.zeros((len(self), self.n_levels), np.int64)
        for flat, rows, _, lengths in windows(self.starts, SLICE_RATINGS):
            cell = np.arange(len(lengths)).repeat(lengths) * self.n_levels + self.levels[flat]
            counts[rows] += np.bincount(cell, minlength=counts[rows].size).reshape(-1, self.n_levels)
        return counts

    def slices(self) -> Iterator[tuple[int, "Histories"]]:
        """Runs of whole items, each with its first row, small enough for temporaries to stay in the cache."""
        for first, stop in row_runs(self.starts, SLICE_RATINGS):
            yield first, self.rows(first, stop)


@dataclass(frozen=True)
class Summaries:
    """Blocks, ragged by item. A row of `blocks` is the counts per level, then the sum of history vectors."""

    blocks: NDArray[np.float32]
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_levels(self) -> int:
        return int(self.blocks.shape[1]) // 2

    def take(self, rows: Ints) -> "Summaries":
        index, starts = take_rows(self.starts, rows)
        return Summaries(self.blocks.take(index, axis=0), starts)

    def histograms(self) -> Floats:
        """Counts, (items, levels)."""
        return sum_rows(self.blocks[:, : self.n_levels].T.astype(np.float64), self.starts).T


def row_runs(starts: Ints, entries: int) -> list[tuple[int, int]]:
    """Cut ragged rows into one or more runs of about so many entries: each run's first row, and the row after it."""
    rows = len(starts) - 1
    cuts = np.searchsorted(starts, np.arange(entries, starts[-1], entries))
    return list(pairwise([0, *sorted(set(cuts.tolist()) - {rows}), rows]))


def summary_width(n_levels: int) -> int:
    return 2 * n_levels


def block_counts(lengths: Ints) -> Ints:
    """How many blocks histories of these lengths have."""
    counts: Ints = np.where(lengths > 0, np.frexp(lengths - 1)[1] + 1, 0)
    return counts


def summarise(histories: Histories) -> Summaries:
    """The summary of each history, in time linear in the ratings."""
    starts = starts_of(block_counts(histories.lengths))
    blocks = np.empty((starts[-1], summary_width(histories.n_levels)), np.float32)
    harmonic = np.arange(histories.lengths.max(initial=1), dtype=np.float64)
    np.reciprocal(harmonic[1:], out=harmonic[1:])
    harmonic.cumsum(out=harmonic)
    for first, part in histories.slices():
        own = starts[first : first + len(part) + 1]
        _fill(blocks[own[0] : own[-1]], own - own[0], part, harmonic)
    return Summaries(blocks, starts)


def _fill(blocks: Floats, starts: Ints, histories: Histories, harmonic: Floats) -> None:
    """A rating is 1/j of the history seen after j ratings, so its share of a block is a difference of harmonic sums."""
    n_levels, n_blocks, per_item = histories.n_levels, len(blocks), np.diff(starts)
    rank = ranks(per_item)
    first, stop = (1 << rank) >> 1, np.minimum(1 << rank, np.repeat(histories.lengths, per_item))
    counts, spent = np.zeros((2, n_levels, n_blocks))
    # A slice takes one window, unless it ends in a very long history.
    for flat, rows, skipped, sizes in windows(starts_of(stop - first), 2 * SLICE_RATINGS):
        cell = np.repeat(np.arange(len(sizes)), sizes)
        cell += histories.levels[flat].astype(np.int64) * len(sizes)
        position, cells = spans(first[rows] + skipped, sizes), n_levels * len(sizes)
        counts[:, rows] += np.bincount(cell, minlength=cells).reshape(n_levels, -1)
        spent[:, rows] += np.bincount(cell, harmonic[position], cells).reshape(n_levels, -1)
    earlier = sums_before(counts, starts) * (harmonic[stop - 1] - harmonic[np.maximum(first - 1, 0)])
    blocks[:, :n_levels] = counts.T
    blocks[:, n_levels:] = np.maximum(earlier + counts * harmonic[stop - 1] - spent, 0).T


def catch_up(summaries: Summaries, histograms: Ints) -> Summaries:
    """Bring summaries to these histograms, (items, levels), which should be within a few percent of theirs.

    New ratings join the last block, as if they had seen the history halfway between the old and the new. Removed ones
    leave all blocks in proportion. The counts come out right for a change of any size.
    """
    n_levels, old = summaries.n_levels, summaries.histograms()
    change = histograms - old
    change[np.abs(change) < 1e-3] = 0
    if not change.any():
        return summaries
    had = np.diff(summaries.starts)
    alive = histograms.any(axis=1)
    kept = np.where(alive, had, 0)
    starts = starts_of(np.maximum(kept, alive))
    blocks = np.zeros((starts[-1], 2 * n_levels), np.float32)
    blocks[spans(starts[:-1], kept)] = summaries.blocks[spans(summaries.starts[:-1], kept)]
    if (change < 0).any():
        sizes = blocks[:, :n_levels].sum(axis=1, keepdims=True)
        blocks[:, :n_levels] *= np.repeat(1 + np.minimum(change, 0) / np.maximum(old, 1), np.diff(starts), axis=0)
        blocks[:, n_levels:] *= blocks[:, :n_levels].sum(axis=1, keepdims=True) / np.maximum(sizes, 1e-9)
    added, seen = np.maximum(change, 0)[alive], (old + histograms)[alive]
    seen *= added.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True)
    blocks[starts[1:][alive] - 1] += np.hstack([added, seen])
    return Summaries(blocks, starts)
