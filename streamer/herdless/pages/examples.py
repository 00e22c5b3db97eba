"""The data of the paper's Figures 6 to 8, for a site's own items. A figure with nothing to show gets none."""

from collections.abc import Callable

import numpy as np

from herdless.engine.scoring.directory import Directory
from herdless.pages.ranking import ranked
from herdless_models.arrays import Bools, Floats, Ints

CANDIDATES = 400
"""Examples are chosen among this many of the most rated items."""
ALIKE, DIFFERENT = 0.005, 0.025
"""Two ratings are alike within the first share of the scale, and different beyond the second."""
VISIBLE = 0.1
"""Two lines can be told apart if they differ by this share of the plot's height."""


def gap_shares(items: Directory, among: Bools) -> list[float]:
    """Figure 6: the percentiles 0 to 100 of the distance between raw mean and score."""
    rows = np.flatnonzero(among & (items.count > 0))
    gaps: list[float] = np.percentile(np.abs(items.raw_mean[rows] - items.score[rows]), range(101)).round(4).tolist()
    return gaps if any(gaps) else []


def same_score(items: Directory, category: Ints, span: float) -> Ints:
    """Figure 7: the rows of two items of a category that score alike, with raw means as far apart as any."""
    rows = ranked(items, "count", CANDIDATES)
    apart, counts = _distances(items.raw_mean[rows]), items.count[rows]
    suitable = (_distances(items.score[rows]) <= ALIKE * span) & (apart > DIFFERENT * span)
    merit = apart * np.log1p(np.minimum.outer(counts, counts))
    return _best_pair(rows, suitable & (_distances(category[rows]) == 0), merit)


def same_mean(items: Directory, span: float, rises: Callable[[Ints], Floats]) -> Ints:
    """Figure 8: two items with like raw means, and counts as near as can be, that a promotion lifts differently.

    `rises` gives, for each of some rows, how far it lifts the raw mean at first and in the end.
    """
    if len(rows := ranked(items, "count", CANDIDATES)) < 2:
        return rows[:0]
    first, last = rises(rows).T
    height, counts = np.maximum.outer(first, first), items.count[rows]
    suitable = (_distances(items.raw_mean[rows]) <= ALIKE * span) & (height > DIFFERENT * span)
    suitable &= _distances(last) >= VISIBLE * height
    return _best_pair(rows, suitable, np.minimum.outer(counts, counts) / np.maximum.outer(counts, counts))


def _best_pair(rows: Ints, suitable: Bools, merit: Floats) -> Ints:
    pairs = np.argwhere(np.triu(suitable, 1))
    return rows[pairs[merit[pairs[:, 0], pairs[:, 1]].argmax()]] if len(pairs) else rows[:0]


def _distances(values: Floats | Ints) -> Floats:
    distances: Floats = np.abs(np.subtract.outer(values, values))
    return distances
