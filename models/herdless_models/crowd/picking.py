"""Places and top entries within groups."""

import numpy as np

from herdless_models.arrays import Floats, Ints

ITEM_BITS = 20


def pair_codes(group: Ints, item: Ints | int) -> Ints:
    """One integer for each pair, in order of group and then of item."""
    return group.astype(np.int64, copy=False) << ITEM_BITS | item


def rank_in_group(group: Ints, groups: int) -> Ints:
    """0, 1, 2... within each run of a sorted `group`."""
    return np.arange(len(group)) - group.searchsorted(np.arange(groups))[group]


def highest(table: Floats, count: int) -> Ints:
    """The columns of each row's `count` highest values, highest first."""
    if table.shape[1] <= 8 * count:
        return (-table).argsort(axis=1)[:, :count]
    top = np.argpartition(table, -count, axis=1)[:, -count:]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(table, top, 1), axis=1), 1)
