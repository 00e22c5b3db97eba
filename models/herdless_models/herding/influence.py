"""The terms of Eq. 1 other than μ, for a batch of items whose models differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, ranks, sums_before
from herdless_models.herding.model import KNOTS, CategoryModel
from herdless_models.herding.summaries import WEIGHT, Summaries


@lru_cache(maxsize=4096)
def _array(values: tuple[float, ...] | float, shape: tuple[int, ...]) -> Floats:
    return np.zeros(shape) if values == () else np.array(values, np.float64)


def stacked(models: Sequence[CategoryModel], field: str, *shape: int) -> Floats:
    """One field of the models, (*shape, models), with zeros where a model lacks it."""
    return np.array([_array(getattr(model, field), shape) for model in models]).transpose(*range(1, len(shape) + 1), 0)


def per_item(models: Sequence[CategoryModel], which: Ints, field: str, *shape: int) -> Floats:
    """One field of each item's model, (*shape, items)."""
    return stacked(models, field, *shape).take(which, axis=-1)


@dataclass(frozen=True)
class Blocks:
    """Summaries laid out for computing: `counts` and the mean history `seen` are (levels, blocks)."""

    counts: Floats
    seen: Floats
    sizes: Floats
    positions: Floats
    """The middle position of each block, counted from 1."""
    starts: Ints

    @classmethod
    def of(cls, summaries: Summaries) -> Blocks:
        counts, seen = np.split(np.ascontiguousarray(summaries.blocks[:, :WEIGHT].T, np.float64), 2)
        sizes = counts.sum(axis=0)
        positions = sums_before(sizes, summaries.starts) + (sizes + 1) / 2
        return cls(counts, seen / np.maximum(seen.sum(axis=0), 1e-9), sizes, positions, summaries.starts)

    @cached_property
    def per_item(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def item(self) -> Ints:
        """Of each block."""
        return owners(self.starts)

    @cached_property
    def ranks(self) -> Ints:
        return ranks(self.per_item)

    def average(self, values: Floats) -> Floats:
        """From (..., blocks) to the mean over each item's ratings, (..., items)."""
        return self.total(values * self.sizes) / np.maximum(self.total(self.sizes), 1e-9)

    def weighted(self, weights: Floats | float) -> Blocks:
        """With each block's ratings counting for this much."""
        return replace(self, counts=self.counts * weights, sizes=self.sizes * weights)

    def spread(self, values: Floats) -> Floats:
        """From (..., items) to (..., blocks)."""
        # Several times faster than `repeat` on such short rows. Nothing wraps; that mode has the cheapest check.
        return values.take(self.item, axis=-1, mode="wrap")

    def total(self, values: Floats) -> Floats:
        """From (blocks) to (items), or from (rows, blocks) to (rows, items). `reduceat` is slow on such short runs."""
        if values.ndim == 1:
            return np.bincount(self.item, values, len(self.per_item)).astype(np.float64, copy=False)
        totals = np.zeros((len(values), len(self.per_item)))
        for total, row in zip(totals, values, strict=True):
            np.add.at(total, self.item, row)
        return totals


class Influence:
    """How position and history move the logits, under `models[which]`."""

    def __init__(self, models: Sequence[CategoryModel], which: Ints) -> None:
        n_levels = models[0].n_levels
        self.which = which
        self.theta = per_item(models, which, "theta", n_levels, n_levels)
        self.reference = per_item(models, which, "reference", n_levels)
        self._f = stacked(models, "f", len(KNOTS)).T.ravel()
        self._overdispersion = np.maximum(stacked(models, "overdispersion", len(KNOTS)).T.ravel(), 1)
        self._trend = stacked(models, "trend", len(KNOTS), n_levels).transpose(1, 2, 0).reshape(n_levels, -1)

    def f(self, positions: Floats, which: Ints) -> Floats:
        """Of models `which` at these positions."""
        return _at_positions(self._f, positions, which)

    def trend(self, positions: Floats, which: Ints) -> Floats:
        """Likewise, (levels, positions)."""
        return _at_positions(self._trend, positions, which)

    def overdispersion(self, lengths: Floats, which: Ints) -> Floats:
        """Likewise, of runs of these lengths."""
        return _at_positions(self._overdispersion, lengths, which)

    def on_blocks(self, blocks: Blocks) -> tuple[Floats, Floats, Floats]:
        """Each block's f, and its trend and herding term, both (levels, blocks)."""
        which = self.which.take(blocks.item)
        f, trend = self.f(blocks.positions, which), self.trend(blocks.positions, which)
        shown = f * (blocks.seen - blocks.spread(self.reference))
        return f, trend, np.stack([np.einsum("jb,jb->b", blocks.spread(row), shown) for row in self.theta])


def _at_positions(curves: Floats, positions: Floats, which: Ints) -> Floats:
    """The last axis of `curves` holds each model's values at the knots, end to end."""
    place = np.log2(np.clip(positions, 1, KNOTS[-1]))
    knot = np.minimum(place.astype(np.int64), len(KNOTS) - 2)
    knot, weight = knot + which * len(KNOTS), place - knot
    values: Floats = curves.take(knot, axis=-1)
    values *= 1 - weight
    values += curves.take(knot + 1, axis=-1) * weight
    return values
