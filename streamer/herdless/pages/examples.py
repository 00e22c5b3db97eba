"""The data of the paper's Figures 6 to 8, for a site's own items."""

import numpy as np

from herdless.engine.scoring.directory import Directory
from herdless.pages.ranking import ranked
from herdless_models.arrays import Bools, Floats, Ints

CANDIDATES = 400
"""Examples are chosen among this many of the most rated items."""
ALIKE = 0.01
"""Two ratings are alike within this share of the range of the candidates' ratings, or of 1 if that is more."""


def gap_shares(items: Directory, among: Bools) -> list[float]:
    """Figure 6: the percentiles 0 to 100 of the distance between raw mean and score."""
    rows = np.flatnonzero(among & (items.count > 0))
    gaps: list[float] = np.percentile(np.abs(items.raw_mean[rows] - items.score[rows]), range(101)).round(4).tolist()
    return gaps


def same_score(items: Directory, category: Ints) -> Ints:
    """Figure 7: the rows of two items of a category that score alike, with raw means as far apart as any."""
    rows = ranked(items, "count", CANDIDATES)
    suitable = _alike(items.score[rows]) & (_distances(category[rows]) == 0)
    return _best_pair(rows, suitable, _distances(items.raw_mean[rows]) * np.log1p(_fewer(items.count[rows])))


def same_mean(items: Directory, category: Ints) -> Ints:
    """Figure 8: two items with like raw means and counts, from different categories if there are such."""
    rows = ranked(items, "count", CANDIDATES)
    counts = items.count[rows]
    merit = _fewer(counts) / np.maximum.outer(counts, counts) + (_distances(category[rows]) > 0)
    return _best_pair(rows, _alike(items.raw_mean[rows]), merit)


def _best_pair(rows: Ints, suitable: Bools, merit: Floats) -> Ints:
    pairs = np.argwhere(np.triu(suitable, 1))
    return rows[pairs[merit[pairs[:, 0], pairs[:, 1]].argmax()]] if len(pairs) else rows[:0]


def _alike(ratings: Floats) -> Bools:
    distances = _distances(ratings)
    return distances <= ALIKE * float(distances.max(initial=1))


def _distances(values: Floats | Ints) -> Floats:
    distances: Floats = np.abs(np.subtract.outer(values, values))
    return distances


def _fewer(counts: Ints) -> Ints:
    return np.minimum.outer(counts, counts)
