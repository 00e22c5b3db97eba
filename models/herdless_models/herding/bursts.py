"""Runs of very low or very high ratings, close in time, that an item's model makes very unlikely.

Each run that the search proposes is tested against its item as it would be without it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints, spans, starts_of, sums_before
from herdless_models.herding.burst_search import MIN_RUN, extremes, propose_runs
from herdless_models.herding.histories import Histories, Summaries, catch_up, summarise, summary_width
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.registry import score

THRESHOLD = 12.0
"""The log-likelihood ratio at which a run is a burst."""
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
    models: Sequence[CategoryModel],
    which: Ints,
    histories: Histories,
    times: Ints,
    summaries: Summaries,
    searched: Bools | bool = True,
) -> Bursts:
    """The bursts of the `searched` items, by item and position. `times` is in µs, one per rating."""
    found: list[Ints] = []
    searched = np.broadcast_to(searched, len(histories))
    for row, part in histories.slices():
        end = row + len(part)
        runs = propose_runs(part, times[histories.starts[row] : histories.starts[end]], searched[row:end])
        runs[:, 0] += row
        found.append(runs)
    runs = np.concatenate(found)
    item, first, stop, side = runs[np.lexsort((runs[:, 1], runs[:, 0]))].T
    if not len(item):
        return Bursts(item, first, stop, np.empty(0))
    levels = histories.levels[spans(histories.starts[item] + first, stop - first)]
    inside = Histories(levels, starts_of(stop - first), histories.n_levels).histograms()
    items, place, per_item = np.unique(item, return_inverse=True, return_counts=True)
    extreme = extremes(histories.n_levels)[side]
    outside = np.maximum(np.rint(summaries.take(items).histograms())[place] - inside, 0).astype(np.int64)
    unrated = Summaries(np.empty((0, summary_width(inside.shape[1])), np.float32), np.zeros(len(items) + 1, np.int64))
    prior = score(models, which[items], unrated).distribution[place]
    real = _stands_out(prior, inside, outside, extreme)
    # Beside a burst the ordinary ratings look odd too. What came first is the norm, so later bursts are set aside.
    held = inside.T * real
    later = sums_before(held[:, ::-1], starts_of(per_item[::-1]))[:, ::-1].T.astype(np.int64)
    kept = np.flatnonzero(real & _stands_out(prior, inside, np.maximum(outside - later, 0), extreme))
    item, first, stop = item[kept], first[kept], stop[kept]
    if not len(item):
        return Bursts(item, first, stop, np.empty(0))
    without = score(models, which[item], catch_up(summaries.take(item), outside[kept])).mean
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
