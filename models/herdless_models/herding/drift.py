"""How far items' ratings wander beyond what chance explains."""

import numpy as np

from herdless_models.arrays import Floats, Ints, sums_before
from herdless_models.herding.beliefs import mean_level
from herdless_models.herding.influence import Blocks
from herdless_models.herding.model import KNOTS

SITE_WEIGHT = 100
"""A group's estimate starts from the site's, with the weight of this many items."""
CHANCE_WEIGHT = 10
"""Likewise the site's starts from 1."""


def overdispersion(backward: Blocks, group: Ints) -> Floats:
    """(groups, KNOTS): the variance of the mean of that many ratings in a row, as a multiple of that by chance.

    The blocks are of reversed histories, and `group` is per item. An item's last ratings are compared with its earlier
    ones, less the group's usual difference. Herding hardly shows there, since the history has settled by then.
    """
    shape = (int(group.max()) + 1, len(KNOTS))
    totals = backward.total(backward.counts)
    sizes, levels = totals.sum(axis=0), np.arange(len(totals))
    variance = (levels**2 @ totals - mean_level(totals) ** 2 / np.maximum(sizes, 1)) / np.maximum(sizes - 1, 1)
    own = np.array([backward.sizes, mean_level(backward.counts)])
    last = sums_before(own, backward.starts) + own
    rest = backward.spread(backward.total(own)) - last
    used = np.flatnonzero(rest[0] >= last[0])
    last, rest, chance = last[:, used], rest[:, used], backward.spread(variance)[used]
    cell = (np.repeat(group, backward.per_item) * len(KNOTS) + backward.ranks)[used]
    change, weight = last[1] / last[0] - rest[1] / rest[0], 1 / (1 / last[0] + 1 / rest[0])

    def tally(values: Floats) -> Floats:
        return np.bincount(cell, values, shape[0] * shape[1]).astype(np.float64).reshape(shape)

    weights, unit = np.maximum(tally(weight), 1e-9), (chance.sum() + 1e-6) / (len(chance) + 1)
    observed = (tally(weight * change**2) - tally(weight * change) ** 2 / weights) / unit
    expected = (tally(chance) - tally(weight * chance) / weights) / unit
    site = np.maximum.accumulate((observed.sum(axis=0) + CHANCE_WEIGHT) / (expected.sum(axis=0) + CHANCE_WEIGHT))
    ratios: Floats = np.maximum((observed + SITE_WEIGHT * site) / (expected + SITE_WEIGHT), 1)
    return ratios
