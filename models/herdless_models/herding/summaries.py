"""The compact summaries that every model scores from. Nothing in them depends on a model.

A summary cuts a history into blocks that double in length (rating 1, 2, 3-4, 5-8, ...), and keeps a few sums for each.
New ratings extend it at a cost that does not depend on how many came before.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Floats, Ints, spans, starts_of, sum_rows, take_rows
from herdless_models.herding.campaigns import WATCH, Watch, find_campaigns
from herdless_models.herding.histories import Histories

WEIGHT, LEVEL, ECHO, ECHO_WEIGHT, BLIND_WEIGHT, SHOWN_WEIGHT, SHOWN = range(-7, 0)
"""The last columns of a block: the sums of w, w y, w h and w c over its ratings. Then the sum of w over those that were
blind, and of w and w s over those that were shown some other mean level s. Neither kind echoes the history.

A rating has the level y and counts for w. It follows ratings j whose weights sum to P, of which p_j lies before the
middle of j. Its echo is h = Σ a_j y_j and c = Σ a_j, where a_j = 2 w_j p_j / (P (P + w)). So h / c is a mean of the
history, and no rating makes up more than twice its own weight of all later echoes together.
"""

TOTALS = np.dtype(
    [
        *((name, "<f8") for name in ("weight", "placed_level")),
        *((name, "<f4") for name in ("held_weight", "held_level", "recent_weight", "recent_level")),
    ]
)
"""Over an item: Σ w and Σ w p y; Σ w and Σ w y of what campaigns had held back; the same, fading, of what counts."""


class Recency(NamedTuple):
    """For `score_now`, a rating's weight halves after `half_life` more, plus a `share` of all that the item has."""

    half_life: float = 15.0
    share: float = 0.025


RECENCY = Recency()


@dataclass(frozen=True)
class Summaries:
    """A row of `blocks` is the counts per level, the sum of the history vectors x_i (section 3.1), and the sums above.

    They are ragged by item. `totals` and `watch` have a row for each item.
    """

    blocks: NDArray[np.float32]
    starts: Ints
    totals: NDArray[np.void]
    watch: Watch

    @classmethod
    def unrated(cls, items: int, n_levels: int) -> Summaries:
        blocks = np.empty((0, summary_width(n_levels)), np.float32)
        return cls(blocks, np.zeros(items + 1, np.int64), np.zeros(items, TOTALS), np.zeros(items, WATCH))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_levels(self) -> int:
        return (int(self.blocks.shape[1]) + WEIGHT) // 2

    def take(self, rows: Ints) -> Summaries:
        index, starts = take_rows(self.starts, rows)
        return Summaries(self.blocks.take(index, axis=0), starts, self.totals[rows], self.watch[rows])

    def histograms(self) -> Floats:
        """Counts, (items, levels)."""
        return self.summed(slice(self.n_levels)).T

    def summed(self, columns: slice) -> Floats:
        """Over each item's blocks, (columns, items)."""
        return sum_rows(self.blocks[:, columns].T.astype(np.float64), self.starts)


def summary_width(n_levels: int) -> int:
    return 2 * n_levels - WEIGHT


def block_counts(lengths: Ints) -> Ints:
    """How many blocks histories of these lengths have."""
    counts: Ints = np.where(lengths > 0, np.frexp(lengths - 1)[1] + 1, 0)
    return counts


def summarise(histories: Histories, counted: Floats | None = None) -> Summaries:
    """The summary of each history, in time linear in the ratings."""
    return extended(Summaries.unrated(len(histories), histories.n_levels), histories, counted)


def extended(summaries: Summaries, later: Histories, counted: Floats | None = None) -> Summaries:
    """With each item's `later` ratings added. They count as the search for campaigns says, or else for `counted`."""
    from herdless_models.herding.kernels.summing import add_ratings

    before, had = summaries.watch["ratings"].astype(np.int64), np.diff(summaries.starts)
    starts = starts_of(block_counts(before + later.lengths))
    blocks = np.zeros((starts[-1], summaries.blocks.shape[1]), np.float32)
    blocks[spans(starts[:-1], had)] = summaries.blocks
    totals, watch = summaries.totals.copy(), summaries.watch.copy()
    for first, part in later.slices():
        rows, flat = slice(first, first + len(part)), slice(*later.starts[[first, first + len(part)]])
        weight = part.column("weight")
        own = weight * (1 - find_campaigns(part, watch[rows]).held_back(part)) if counted is None else counted[flat]
        ratings = np.ascontiguousarray(part.levels), weight, own
        seen = part.column("blind"), part.column("shown"), part.starts.astype(np.int64)
        add_ratings(*ratings, *seen, before[rows], blocks, starts[rows], totals[rows], RECENCY)
    watch["ratings"] = before + later.lengths
    return Summaries(blocks, starts, totals, watch)


def reconciled(summaries: Summaries, histograms: Ints) -> Summaries:
    """Brought to these histograms, (items, levels), for the moments until a log with removals is summarised afresh.

    Where a removed rating lay is not known, so it leaves all blocks in proportion, and is taken for one that was held
    back where there are such. Ratings that are missing come last.
    """
    n_levels, old = summaries.n_levels, summaries.histograms()
    if (np.abs(histograms - old) < 0.01 + 1e-6 * old).all():
        return summaries
    blocks, totals = summaries.blocks.copy(), summaries.totals.copy()
    counts, weight = blocks[:, :n_levels], np.maximum(blocks[:, WEIGHT], 1e-9)
    counts *= np.repeat(np.minimum(histograms / np.maximum(old, 1e-9), 1), np.diff(summaries.starts), axis=0)
    blocks[:, WEIGHT] = np.minimum(blocks[:, WEIGHT], counts.sum(axis=1))
    blocks[:, LEVEL] = np.min([blocks[:, LEVEL], counts @ np.arange(n_levels), (n_levels - 1) * blocks[:, WEIGHT]], 0)
    blocks[:, ECHO:] *= (blocks[:, WEIGHT] / weight)[:, None]
    smaller = Summaries(blocks, summaries.starts, totals, summaries.watch)
    uncounted = smaller.histograms().sum(axis=1) - smaller.summed(slice(WEIGHT, LEVEL))[0]
    still_held = np.clip(uncounted / np.maximum(totals["held_weight"], 1e-9), 0, 1)
    totals["held_weight"] *= still_held
    totals["held_level"] *= still_held
    missing = np.rint(np.maximum(histograms - old, 0)).astype(np.int64)
    added = np.tile(np.arange(n_levels, dtype=np.uint8), len(missing)).repeat(missing.ravel())
    return extended(smaller, Histories(added, starts_of(missing.sum(axis=1)), n_levels))
