"""Runs of very low or very high ratings, close in time, that an item's model makes very unlikely.

One pass of a cumulative sum proposes runs. Each is then tested against the item as it would be without it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from herdless.models.arrays import Bools, Floats, Ints, owners, spans, starts_of, sums_before, take_rows
from herdless.models.herding.histories import Histories, Summaries, catch_up, summarise, summary_width
from herdless.models.herding.model import CategoryModel
from herdless.models.herding.registry import score

HOUR = 3_600_000_000
MIN_RUN = 8
"""A burst has at least this many ratings within a day, and its item at least this many others."""
INTRUDERS = 0.4
"""The share of a run that the search supposes to be foreign to the item."""
GAP_COST = 1 / (6 * HOUR)
"""Log-likelihood that a run loses per µs, so that it ends where ratings thin out."""
PROPOSAL = 4.0
THRESHOLD = 12.0
"""The log-likelihood ratios at which a run is tested, and at which it is a burst."""
SMALL_SHARE = 0.02
"""A burst below this share of its item is taken out of the summary, which spares a pass over a long history."""
PRIOR_RATINGS = 3.0
"""An item's usual ratings are its other ones, plus this many from its model's prior."""
MAX_TRUST = 100.0
"""Quality drifts, so an item's usual ratings count as no more than this many."""


@dataclass(frozen=True)
class Bursts:
    """Burst b is ratings `first[b]` up to `stop[b]` of `item[b]`, whose score without them is `mean_without[b]`."""

    item: Ints
    first: Ints
    stop: Ints
    mean_without: Floats


def find_bursts(
    models: Sequence[CategoryModel], which: Ints, histories: Histories, times: Ints, summaries: Summaries
) -> Bursts:
    """The bursts of these items, by item and position. `times` is in µs, one per rating."""
    found: list[Ints] = []
    for row, part in histories.slices():
        runs = _propose(part, times[histories.starts[row] : histories.starts[row + len(part)]])
        runs[:, 0] += row
        found.append(runs)
    runs = np.concatenate(found)
    item, first, stop, side = runs[np.lexsort((runs[:, 1], runs[:, 0]))].T
    if not len(item):
        return Bursts(item, first, stop, np.empty(0))
    levels = histories.levels[spans(histories.starts[item] + first, stop - first)]
    inside = Histories(levels, starts_of(stop - first), histories.n_levels).histograms()
    own, extreme = summaries.take(item), _extremes(histories.n_levels)[side]
    outside = np.maximum(np.rint(own.histograms()) - inside, 0).astype(np.int64)
    unrated = Summaries(np.empty((0, summary_width(inside.shape[1])), np.float32), np.zeros(len(inside) + 1, np.int64))
    prior = score(models, which[item], unrated).distribution
    real = _stands_out(prior, inside, outside, extreme)
    # Beside a burst the ordinary ratings look odd too. What came first is the norm, so later bursts are set aside.
    held, per_item = inside.T * real, np.unique(item, return_counts=True)[1]
    later = sums_before(held[:, ::-1], starts_of(per_item[::-1]))[:, ::-1].T.astype(np.int64)
    kept = np.flatnonzero(real & _stands_out(prior, inside, np.maximum(outside - later, 0), extreme))
    item, first, stop = item[kept], first[kept], stop[kept]
    if not len(item):
        return Bursts(item, first, stop, np.empty(0))
    without = score(models, which[item], catch_up(own.take(kept), outside[kept])).mean
    for burst in np.flatnonzero(stop - first >= SMALL_SHARE * histories.lengths[item]):
        rest = _without(histories, item[burst], first[burst], stop[burst])
        without[burst] = score(models, which[item[[burst]]], summarise(rest)).mean[0]
    return Bursts(item, first, stop, without)


def _stands_out(prior: Floats, inside: Ints, outside: Ints, extreme: Bools) -> Bools:
    """Whether each run, with the histogram `inside`, is a burst on an item that otherwise has `outside`."""
    others = outside.sum(axis=1)
    usual = ((outside + PRIOR_RATINGS * prior) * extreme).sum(axis=1) / (others + PRIOR_RATINGS)
    surprise = _surprise((inside * extreme).sum(axis=1), inside.sum(axis=1), usual, others)
    # A long history has more places for chance to make a run.
    real: Bools = (surprise >= THRESHOLD + np.log1p(others / 1000)) & (others >= MIN_RUN)
    return real


def _extremes(n_levels: int) -> Bools:
    """Which levels are in the lowest fifth of the scale, and which in the highest: (2, levels)."""
    low = np.arange(n_levels) <= (n_levels - 1) / 5
    return np.array([low, low[::-1]])


def _propose(histories: Histories, times: Ints) -> Ints:
    """Rows of item, first, stop and side (0 low, 1 high)."""
    reach = MIN_RUN - 1
    crowded = np.flatnonzero(times[reach:] - times[:-reach] <= 24 * HOUR)
    item = owners(histories.starts)[crowded]
    rows = np.flatnonzero(np.bincount(item[crowded + reach < histories.starts[item + 1]]))
    rows = rows[histories.lengths[rows] >= 2 * MIN_RUN]
    if not len(rows):
        return np.empty((0, 4), np.int64)
    index, starts = take_rows(histories.starts, rows)
    levels, lengths, times = histories.levels[index], np.diff(starts), times[index]
    cost = np.minimum(np.diff(times, prepend=times[0]) * GAP_COST, 1e4)
    # No run can pay its way from one item into the next.
    cost[starts[:-1]] = 1e4 + np.roll(lengths, 1) * 30.0
    found = []
    for side, extreme in enumerate(_extremes(histories.n_levels)):
        hit = extreme[levels]
        share = (np.add.reduceat(hit, starts[:-1], dtype=np.int64) + 1) / (lengths + 2)
        gain = np.repeat(np.log1p(INTRUDERS / (1 - INTRUDERS) / share), lengths) * hit + np.log(1 - INTRUDERS)
        first, stop = _best_runs(gain, cost)
        owner = np.searchsorted(starts, first, side="right") - 1
        runs = np.column_stack([rows[owner], first - starts[owner], stop - starts[owner], np.full(len(owner), side)])
        found.append(runs[stop - first >= MIN_RUN])
    return np.concatenate(found)


def _best_runs(gain: Floats, cost: Floats) -> tuple[Ints, Ints]:
    """Page's cumulative sum: the best run of each excursion that passes PROPOSAL. Joining entry i costs `cost[i]`."""
    after = np.cumsum(gain - cost)
    before = after - gain
    floor = np.minimum.accumulate(before)
    height = after - floor
    peaks = np.flatnonzero(height >= PROPOSAL)
    fresh = np.flatnonzero(before <= floor)
    first = fresh[np.searchsorted(fresh, peaks, side="right") - 1]
    order = np.lexsort((-height[peaks], first))
    best = order[np.diff(first[order], prepend=-1) > 0]
    return first[best], peaks[best] + 1


def _surprise(hits: Ints, size: Ints, usual: Floats, others: Floats) -> Floats:
    """The log-likelihood ratio for a run having more extreme ratings than its item's `usual` share."""

    def fit(hits: Floats | Ints, size: Floats | Ints) -> Floats:
        share = np.clip(hits / size, 1e-12, 1 - 1e-12)
        likelihood: Floats = hits * np.log(share) + (size - hits) * np.log1p(-share)
        return likelihood

    trust = np.minimum(others + PRIOR_RATINGS, MAX_TRUST)
    ratio = fit(hits, size) + fit(usual * trust, trust) - fit(hits + usual * trust, size + trust)
    return np.where(hits > usual * size, ratio, 0)


def _without(histories: Histories, row: int, first: int, stop: int) -> Histories:
    levels = np.delete(histories.levels[histories.starts[row] : histories.starts[row + 1]], slice(first, stop))
    return Histories(levels, np.array([0, len(levels)]), histories.n_levels)
