"""Page's cumulative sum, which proposes runs of extreme ratings for `bursts` to test."""

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints, spans, starts_of, windows
from herdless_models.herding.histories import Histories

HOUR = 3_600_000_000
MIN_RUN = 8
"""A burst has at least this many ratings within a day, and its item at least this many others."""
INTRUDERS = 0.4
"""The share of a run that the search supposes to be foreign to the item."""
GAP_COST = 1 / (6 * HOUR)
"""Log-likelihood that a run loses per µs, so that it ends where ratings thin out."""
PROPOSAL = 4.0
"""The log-likelihood ratio at which a run is proposed."""
MAX_GAP = 1e4 / GAP_COST
"""In µs. A longer gap costs no more, which keeps a window's sum within 64 bits."""
UNITS = 1 << 24
"""Per unit of log-likelihood. Sums of whole numbers are exact, so no run depends on what else is in its batch."""
WINDOW_RATINGS = 1 << 16
"""Searched at a time, which bounds the memory that a long history takes."""


def extremes(n_levels: int) -> Bools:
    """Which levels are in the lowest fifth of the scale, and which in the highest: (2, levels)."""
    low = np.arange(n_levels) <= (n_levels - 1) / 5
    return np.array([low, low[::-1]])


def propose_runs(histories: Histories, times: Ints, searched: Bools) -> Ints:
    """Rows of item, first, stop and side (0 low, 1 high), of the `searched` items. `times` is in µs, one per rating."""
    items = np.flatnonzero(searched & (histories.lengths >= 2 * MIN_RUN) & _crowded(histories, times))
    if not len(items):
        return np.empty((0, 4), np.int64)
    lengths, sides = histories.lengths[items], extremes(histories.n_levels)
    share = (sides @ histories.histograms()[items].T + 1) / (lengths + 2)
    miss = _in_units(np.log(1 - INTRUDERS))
    hit = _in_units(np.log(1 - INTRUDERS + INTRUDERS / share))
    # No run can pay its way from one item into the next.
    barrier = np.roll(lengths * hit.max(axis=0), 1) + UNITS
    starts, sums = starts_of(lengths), [_CumulativeSum() for _ in sides]
    for _, rows, skipped, sizes in windows(starts, WINDOW_RATINGS):
        index = spans(histories.starts[items[rows]] + skipped, sizes)
        cost = _in_units(np.diff(times[index], prepend=times[index[0] - 1]).clip(0, MAX_GAP) * GAP_COST)
        cost[starts_of(sizes)[:-1][skipped == 0]] = barrier[rows][skipped == 0]
        levels = histories.levels[index]
        for side, running in enumerate(sums):
            running.add(np.repeat(hit[side, rows] - miss, sizes) * sides[side][levels] + miss, cost)
    found = []
    for side, running in enumerate(sums):
        first, stop = running.best_runs()
        owner = np.searchsorted(starts, first, side="right") - 1
        runs = np.column_stack([items[owner], first - starts[owner], stop - starts[owner], np.full(len(owner), side)])
        found.append(runs[stop - first >= MIN_RUN])
    return np.concatenate(found)


def _in_units(log_likelihood: Floats) -> Ints:
    units: Ints = np.rint(log_likelihood * UNITS).astype(np.int64)
    return units


def _crowded(histories: Histories, times: Ints) -> Bools:
    """Whether each item has MIN_RUN ratings within a day."""
    reach, crowded = MIN_RUN - 1, np.zeros(len(histories), bool)
    for flat, rows, _, sizes in windows(histories.starts, WINDOW_RATINGS):
        later = times[reach:][flat]
        close = np.flatnonzero(later - times[flat][: len(later)] <= 24 * HOUR)
        item = np.arange(rows.start, rows.stop).repeat(sizes)[close]
        crowded[item[flat.start + close + reach < histories.starts[item + 1]]] = True
    return crowded


class _CumulativeSum:
    """Takes entries a window at a time. An excursion lasts until the sum falls to a new floor."""

    def __init__(self) -> None:
        self._entries, self._excursion, self._height = 0, 0, 0
        self._peaks: list[tuple[Ints, Ints, Ints]] = []

    def add(self, gain: Ints, cost: Ints) -> None:
        """Joining an entry to the one before it takes its `cost`."""
        after = self._height + np.cumsum(gain - cost)
        before = after - gain
        floor = np.minimum(np.minimum.accumulate(before), 0)
        height = after - floor
        excursions = np.append(self._excursion, self._entries + np.flatnonzero(before <= floor))
        high = np.flatnonzero(height >= PROPOSAL * UNITS)
        peaks = self._entries + high
        self._peaks.append(_highest(excursions[excursions.searchsorted(peaks, "right") - 1], peaks, height[high]))
        self._entries, self._excursion, self._height = self._entries + len(gain), excursions[-1], height[-1]

    def best_runs(self) -> tuple[Ints, Ints]:
        """The first and stop of the best run of each excursion that passes PROPOSAL."""
        first, peak, _ = _highest(*map(np.concatenate, zip(*self._peaks, strict=True)))
        return first, peak + 1


def _highest(first: Ints, peak: Ints, height: Ints) -> tuple[Ints, Ints, Ints]:
    """Of the peaks of each excursion, which `first` names. The earliest wins a tie."""
    order = np.lexsort((-height, first))
    best = order[np.diff(first[order], prepend=-1) > 0]
    return first[best], peak[best], height[best]
