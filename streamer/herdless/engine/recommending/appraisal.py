"""What some items are worth to each user, going by the directory as it is now."""

import numpy as np

from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.pool import Pool
from herdless.engine.scoring.directory import Directory
from herdless_models.arrays import Floats, Ints, Keys, owners, take_rows
from herdless_models.crowd.tallies import sums


class Appraisal:
    """An item is given by its place in the sorted `items`."""

    def __init__(self, pool: Pool, items: Keys, directory: Directory) -> None:
        baselines, membership = pool.model.baselines, Membership.of(items, directory, pool.model.option_kind)
        self.rows = directory.find(items)
        """In the directory, or -1."""
        self.effect = baselines.item_ratings(items, membership, directory, pool.scale).effects(baselines.item_spread)
        self._starts, self._option = membership.starts, pool.option_numbers(membership.keys)[membership.option]

    def over_options(self, table: Floats, user: Ints, item: Ints) -> Floats:
        """For each pair, the mean over the item's options of a (users, options + 1) table.

        The last column is for an option that the pool lacks.
        """
        if len(self._option) == len(self.rows):
            return table[user, self._option[item]]
        index, starts = take_rows(self._starts, item)
        pair, width = owners(starts), table.shape[1]
        cell = (user * width)[pair] + (self._option % width)[index]
        return sums(pair, table.ravel()[cell], len(item)) / np.diff(starts)
