"""Keeping the correction from amplifying a break in an item's ratings, such as a review bomb or a new fault.

Eq. 1 reads low ratings given against a glowing history as a sign that the item is worse still, and would take off far
more than those ratings do. But raters who break with the history were not swayed by it. So an item is never corrected
by more than its other ratings warrant.
"""

from collections.abc import Sequence

import numpy as np

from herdless_models.arrays import Floats, Ints, sums_before
from herdless_models.herding.beliefs import deviations, mean_level, softmax
from herdless_models.herding.influence import Blocks, per_item
from herdless_models.herding.intrinsic import Unherded
from herdless_models.herding.model import CategoryModel

BREAK = 4.0
"""Standard errors between a block's mean and that of all before it, beyond which the block is discounted."""
PRIOR_RATINGS = 10
"""The weight of the category's usual variance, beside that of the item's earlier ratings."""


def warranted_share(models: Sequence[CategoryModel], which: Ints, blocks: Blocks, correction: Floats) -> Floats:
    """The share of each item's `correction` that remains when breaks are discounted: 1 if it has none."""
    weights, share = _weights(models, which, blocks), np.ones(len(which))
    broken = np.flatnonzero((blocks.total(1 - weights) > 0) & (correction != 0))
    if len(broken):
        own, index = blocks.take(broken)
        conformity = per_item(models, which[broken], "conformity")
        steady = Unherded(models, which[broken], own, weights[index]).correction(conformity)
        share[broken] = np.clip(steady / correction[broken], 0, 1)
    return share


def _weights(models: Sequence[CategoryModel], which: Ints, blocks: Blocks) -> Floats:
    usual = blocks.spread(_variance(softmax(per_item(models, which, "prior_mean", models[0].n_levels))))
    before = sums_before(blocks.counts, blocks.starts)
    earlier, sizes = np.maximum(before.sum(axis=0), 1e-9), np.maximum(blocks.sizes, 1e-9)
    shown = before / earlier
    variance = (earlier * _variance(shown) + PRIOR_RATINGS * usual) / (earlier + PRIOR_RATINGS)
    surprise = np.abs(mean_level(blocks.counts / sizes - shown)) / np.sqrt(variance * (1 / sizes + 1 / earlier))
    weights: Floats = np.exp(-(np.maximum(surprise - BREAK, 0) ** 2))
    return weights


def _variance(distribution: Floats) -> Floats:
    variance: Floats = (distribution * deviations(distribution) ** 2).sum(axis=0)
    return variance
