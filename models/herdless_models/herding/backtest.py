"""Section 5.2 on a site's own ratings: hide the end of some histories, fit on the rest, and forecast that end."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, ranks
from herdless_models.herding.forecast import forecast
from herdless_models.herding.histories import Histories
from herdless_models.herding.registry import MODELS, fit
from herdless_models.herding.summaries import summarise

WANTED_ITEMS = 20
"""Ranges shrink until this many items are long enough."""
SHORT_RANGE, SHORT_SHARES = 50, (0.3, 0.6, 0.9)
LONG_HISTORY, LONG_RANGES = 200, (100, 200, 300)
EARLY_HISTORY = 10
HALF_LIFE = 20
"""Of the recency-weighted mean, in ratings."""


@dataclass(frozen=True)
class Trial:
    """Each method's loss on each tested item. `history` is the median number of ratings that the forecasts knew.

    `short` measures the perplexity of the next `ahead` ratings, `long` the absolute error of the displayed mean after
    them, and `early` that of their own mean. Errors are in levels.
    """

    test: str
    history: int
    ahead: int
    losses: dict[str, Floats]


def backtest(histories: Histories, category: Ints, n_categories: int, penalty: float) -> list[Trial]:
    """All trials that these histories allow: none, unless two items have four ratings."""
    lengths = histories.lengths
    if np.count_nonzero(lengths >= 4) < 2:
        return []
    reach = max(int(np.sort(lengths)[-WANTED_ITEMS:][0]), 4)

    def shrunk(*ranges: int) -> list[int]:
        """These, in proportion, so that the first and last together are within reach."""
        return [max(int(size * min(reach / (ranges[0] + ranges[-1]), 1)), 1) for size in ranges]

    def trials(test: str, needed: int, known: Ints | int, ranges: list[int]) -> list[Trial]:
        tested = lengths >= needed
        past = histories.between(0, np.where(tested, known, lengths))
        rows = np.flatnonzero(tested)
        forecasts = _forecasts(past, rows, category, n_categories, penalty, ranges)
        cut, future = past.lengths[rows], histories.take(rows)
        return [
            Trial(test, int(np.median(cut)), ahead, _losses(test, by_method, future.between(cut, cut + ahead), cut))
            for ahead, by_method in zip(ranges, forecasts, strict=True)
        ]

    results, (least, ahead) = [], shrunk(SHORT_RANGE, SHORT_RANGE)
    for share in SHORT_SHARES:
        results += trials("short", least + ahead, np.ceil(share * (lengths - ahead)).astype(np.int64), [ahead])
    known, *ranges = shrunk(LONG_HISTORY, *LONG_RANGES)
    results += trials("long", known + ranges[-1], known, sorted(set(ranges)))
    known, ahead = shrunk(EARLY_HISTORY, SHORT_RANGE)
    return results + trials("early", known + ahead, known, [ahead])


def _forecasts(
    past: Histories, rows: Ints, category: Ints, n_categories: int, penalty: float, ranges: list[int]
) -> list[dict[str, Floats]]:
    """For each range, each method's distribution of the next ratings of `rows`. Nothing but `past` is known."""
    tested = past.take(rows)
    summaries, fits = summarise(tested), {name: fit(name, past, category, n_categories, penalty)[0] for name in MODELS}
    item, age = owners(tested.starts), np.repeat(tested.lengths - 1, tested.lengths) - ranks(tested.lengths)
    recent = np.bincount(item * past.n_levels + tested.levels, 0.5 ** (age / HALF_LIFE), len(rows) * past.n_levels)
    means = {"raw mean": tested.histograms(), "recent mean": recent.reshape(len(rows), -1)}
    return [
        {name: forecast(models, category[rows], summaries, [ahead]).next_distribution for name, models in fits.items()}
        | {name: counts / counts.sum(axis=1, keepdims=True) for name, counts in means.items()}
        for ahead in ranges
    ]


def _losses(test: str, forecasts: dict[str, Floats], hidden: Histories, known: Ints) -> dict[str, Floats]:
    actual = hidden.histograms() / hidden.lengths[:, None]
    if test == "short":
        # A plain mean is no distribution, so it has no perplexity.
        return {name: np.exp(-(actual * np.log(forecasts[name] + 1e-12)).sum(axis=1)) for name in MODELS}
    share = hidden.lengths / (known + hidden.lengths) if test == "long" else 1
    return {name: share * np.abs((shares - actual) @ np.arange(hidden.n_levels)) for name, shares in forecasts.items()}
