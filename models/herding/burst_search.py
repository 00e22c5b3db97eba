"""Page's cumulative sum, which proposes runs of extreme ratings for `bursts` to test."""

import numpy as np

from herdless.models.arrays import Bools, Floats, Ints, spans, starts_of, windows
from herdless.models.herding.histories import Histories

HOUR = 3_600_000_000
MIN_RUN = 8
"""A burst has at least this many ratings within a day, and its item at least this many others."""
INTRUDERS = 0.4
"""The share of a run that the search supposes to be foreign to the item."""
GAP_COST = 1 / (6 * HOUR)
"""Log-likelihood that a run loses per µs, so that it ends where ratings thin out."""
PROPOSAL = 4.0
"""The log-likelihood ratio at which a run is proposed."""
WINDOW_RATINGS = 1 << 16


def extremes(n_levels: int) -> Bools:
    """Which levels are in the lowest fifth of the scale, and which in the highest: (2, levels)."""
    low = np.arange(n_levels) <= (n_levels - 1) / 5
    return np.array([low, low[::-1]])


def propose_runs(histories: Histories, times: Ints) -> Ints:
    """Rows of item, first, stop and side (0 low, 1 high). `times` is in µs, one per rating."""
    items = _crowded(histories, times)
    if not len(items):
        return np.empty((0, 4), np.int64)
    lengths, sides = histories.lengths[items], extremes(histories.n_levels)
    share = (sides @ histories.histograms()[items].T + 1) / (lengths + 2)
    reward = np.log1p(INTRUDERS / (1 - INTRUDERS) / share)
    # No run can pay its way from one item into the next.
    starts, barrier = starts_of(lengths), 1e4 + np.roll(lengths, 1) * 30.0
    sums = [_CumulativeSum() for _ in sides]
    for flat, rows, sizes in windows(starts, WINDOW_RATINGS):
        passed = np.maximum(flat.start - starts[rows], 0)
        index = spans(histories.starts[items[rows]] + passed, sizes)
        cost = np.minimum(np.diff(times[index], prepend=times[index[0] - 1]) * GAP_COST, 1e4)
        cost[starts_of(sizes)[:-1][passed == 0]] = barrier[rows][passed == 0]
        levels = histories.levels[index]
        for side, running in enumerate(sums):
            running.add(np.repeat(reward[side, rows], sizes) * sides[side][levels] + np.log(1 - INTRUDERS), cost)
    found = []
    for side, running in enumerate(sums):
        first, stop = running.best_runs()
        owner = np.searchsorted(starts, first, side="right") - 1
        runs = np.column_stack([items[owner], first - starts[owner], stop - starts[owner], np.full(len(owner), side)])
        found.append(runs[stop - first >= MIN_RUN])
    return np.concatenate(found)


def _crowded(histories: Histories, times: Ints) -> Ints:
    """The items that are long enough for a burst, and have MIN_RUN ratings within a day."""
    reach, crowded = MIN_RUN - 1, np.zeros(len(histories), bool)
    for flat, rows, sizes in windows(histories.starts, WINDOW_RATINGS):
        later = times[reach:][flat]
        close = np.flatnonzero(later - times[flat][: len(later)] <= 24 * HOUR)
        item = np.arange(rows.start, rows.stop).repeat(sizes)[close]
        crowded[item[flat.start + close + reach < histories.starts[item + 1]]] = True
    return np.flatnonzero(crowded & (histories.lengths >= 2 * MIN_RUN))


class _CumulativeSum:
    """Takes entries a window at a time. An excursion lasts until the sum falls to a new floor."""

    def __init__(self) -> None:
        self._entries, self._excursion, self._height = 0, 0, 0.0
        self._peaks: list[tuple[Ints, Ints, Floats]] = []

    def add(self, gain: Floats, cost: Floats) -> None:
        """Joining an entry to the one before it takes its `cost`."""
        after = self._height + np.cumsum(gain - cost)
        before = after - gain
        floor = np.minimum(np.minimum.accumulate(before), 0)
        height = after - floor
        excursions = np.append(self._excursion, self._entries + np.flatnonzero(before <= floor))
        high = np.flatnonzero(height >= PROPOSAL)
        peaks = self._entries + high
        self._peaks.append(_highest(excursions[excursions.searchsorted(peaks, "right") - 1], peaks, height[high]))
        self._entries, self._excursion, self._height = self._entries + len(gain), excursions[-1], height[-1]

    def best_runs(self) -> tuple[Ints, Ints]:
        """The first and stop of the best run of each excursion that passes PROPOSAL."""
        first, peak, _ = _highest(*map(np.concatenate, zip(*self._peaks, strict=True)))
        return first, peak + 1


def _highest(first: Ints, peak: Ints, height: Floats) -> tuple[Ints, Ints, Floats]:
    """Of the peaks of each excursion, which `first` names."""
    order = np.lexsort((-height, first))
    best = order[np.diff(first[order], prepend=-1) > 0]
    return first[best], peak[best], height[best]
