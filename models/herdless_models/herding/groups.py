"""Which items a fit sees, and which categories get a model of their own."""

from dataclasses import dataclass, replace

import numpy as np

from herdless_models.arrays import Ints, ranks, spans, starts_of, sums_before, take_rows
from herdless_models.herding.experiments.exposures import Steps
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel

MAX_HISTORY = 1024
"""A fit sees no more than this many of an item's first ratings. Experiments also see as many of its latest."""
CATEGORY_BUDGET = 1_200_000
TOTAL_BUDGET = 2_200_000
POOL_BUDGET = 400_000
ITEM_COST = 40
"""Budgets are in ratings. An item costs a fit as much as this many, on top of its own."""
MIN_ITEMS = 30
"""A category with fewer rated items shares the pooled model."""
POOL_ITEMS = 3000


def sample_rows(counts: Ints, category: Ints, item_cost: int = ITEM_COST) -> Ints:
    """The rows that a fit should see, ascending, of items in id-hash order with these rating counts.

    Each category gives a prefix of its rated items. The very first items go in for the pool. Then the largest
    categories get MIN_ITEMS each, for up to half the budget, and share the rest evenly. So no number of thin
    categories can starve a large one.
    """
    rows = np.flatnonzero(counts > 0)
    cost, category = np.minimum(counts[rows], MAX_HISTORY).astype(np.int64) + item_cost, category[rows]
    sizes, order = np.bincount(category), np.argsort(category, kind="stable")
    rank, spent = np.empty((2, len(rows)), np.int64)
    rank[order], spent[order] = ranks(sizes), sums_before(cost[order], starts_of(sizes))
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= MIN_ITEMS)]
    entry = np.bincount(category, cost * (rank < MIN_ITEMS))[largest]
    admitted = np.isin(category, largest[np.cumsum(entry) <= TOTAL_BUDGET / 2])
    pooled = (np.cumsum(cost) <= POOL_BUDGET) & (np.arange(len(rows)) < POOL_ITEMS)
    wanted = np.flatnonzero(pooled | (admitted & (spent < CATEGORY_BUDGET)))
    wanted = wanted[np.argsort(np.where(pooled | (rank < MIN_ITEMS), 0, spent)[wanted], kind="stable")]
    return np.sort(rows[wanted[np.cumsum(cost[wanted]) <= TOTAL_BUDGET]])


def described(name: str, histories: Histories) -> CategoryModel:
    """A model with nothing in it yet but what it is fitted to."""
    return CategoryModel(
        name=name, n_levels=histories.n_levels, items_used=len(histories), ratings_used=len(histories.levels)
    )


@dataclass(frozen=True)
class Groups:
    """The sampled items of the categories with enough of them, in runs; and a `pool` drawn from all categories."""

    histories: Histories
    starts: Ints
    categories: Ints
    pool: Histories
    sample: Histories
    """All the sampled items, with as much of each history as was given."""
    sample_category: Ints
    steps: Steps | None
    """How the site rounds the mean that it shows."""

    @classmethod
    def of(cls, histories: Histories, category: Ints, steps: Steps | None = None) -> Groups:
        rows = sample_rows(histories.lengths, category, max(ITEM_COST, histories.n_levels**2))
        sample, category = histories.take(rows), category[rows]
        histories = sample.between(0, MAX_HISTORY)
        sizes = np.bincount(category)
        own = np.flatnonzero(sizes >= MIN_ITEMS)
        order = np.argsort(category, kind="stable")[spans(starts_of(sizes)[own], sizes[own])]
        pool = histories.rows(0, POOL_ITEMS)
        return cls(histories.take(order), starts_of(sizes[own]), own, pool, sample, category, steps)

    def __len__(self) -> int:
        return len(self.categories)

    def members(self, group: int) -> Histories:
        return self.histories.rows(self.starts[group], self.starts[group + 1])

    def select(self, groups: Ints) -> Groups:
        rows, starts = take_rows(self.starts, groups)
        return replace(self, histories=self.histories.take(rows), starts=starts, categories=self.categories[groups])

    def by_category(self, models: list[CategoryModel], pooled: CategoryModel, n_categories: int) -> list[CategoryModel]:
        own = dict(zip(self.categories.tolist(), models, strict=True))
        return [own.get(category, pooled) for category in range(n_categories)]
