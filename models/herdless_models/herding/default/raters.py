"""Raters' harshness: how far above or below others someone rates the same items."""

import numpy as np

from herdless_models.arrays import Floats, Ints

ROUNDS = 3
ITEM_RATINGS = 3.0
"""An item's level is drawn toward the site's as if by this many ratings."""


def harshness(levels: Floats, item: Ints, rater: Ints) -> Floats:
    """For each rating, what its rater's other ratings say. Items and raters are numbered from 0."""
    others_of_item, others_of_rater = (np.bincount(owner)[owner] - 1 for owner in (item, rater))
    levels, found = levels - levels.mean(), np.zeros(len(levels))
    for _ in range(ROUNDS):
        fair = levels - found
        residual = levels - (np.bincount(item, fair)[item] - fair) / (others_of_item + ITEM_RATINGS)
        others = np.bincount(rater, residual)[rater] - residual
        between = max(float(residual @ others) / max(float(others_of_rater.sum()), 1), 1e-9)
        found = others / (others_of_rater + max(residual.var() / between - 1, 0.5))
    return found
