"""The terms of Eq. 1 other than μ, for a batch of items whose models differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from herdless.models.arrays import Floats, Ints
from herdless.models.herding.histories import Summaries, sum_rows, sums_before
from herdless.models.herding.model import KNOTS, CategoryModel


@lru_cache(maxsize=4096)
def _array(values: tuple[float, ...] | float, shape: tuple[int, ...]) -> Floats:
    return np.zeros(shape) if values == () else np.array(values, np.float64)


def stacked(models: Sequence[CategoryModel], field: str, *shape: int) -> Floats:
    """One field of the models, (*shape, models), with zeros where a model lacks it."""
    return np.stack([_array(getattr(model, field), shape) for model in models], axis=-1)


def per_item(models: Sequence[CategoryModel], which: Ints, field: str, *shape: int) -> Floats:
    """One field of each item's model, (*shape, items)."""
    return stacked(models, field, *shape).take(which, axis=-1)


def between_knots(positions: Floats) -> tuple[Ints, Floats]:
    """The knot at or before each position (counted from 1), and the weight of the one after."""
    place = np.log2(np.clip(positions, 1, KNOTS[-1]))
    knot = np.minimum(place.astype(np.int64), len(KNOTS) - 2)
    return knot, place - knot


@dataclass(frozen=True)
class Blocks:
    """Summaries laid out for computing: `counts` and the mean history `seen` are (levels, blocks)."""

    counts: Floats
    seen: Floats
    sizes: Floats
    starts: Ints

    @classmethod
    def of(cls, summaries: Summaries) -> "Blocks":
        counts, seen = np.split(np.ascontiguousarray(summaries.blocks.T, np.float64), 2)
        return cls(counts, seen / np.maximum(seen.sum(axis=0), 1e-9), counts.sum(axis=0), summaries.starts)

    @cached_property
    def per_item(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def positions(self) -> Floats:
        """The middle position of each block, counted from 1."""
        return sums_before(self.sizes, self.starts) + (self.sizes + 1) / 2

    def spread(self, values: Floats) -> Floats:
        """From (..., items) to (..., blocks)."""
        return np.repeat(values, self.per_item, axis=-1)

    def total(self, values: Floats) -> Floats:
        """From (..., blocks) to (..., items)."""
        return sum_rows(values, self.starts)


class Influence:
    """How position and history move the logits, under `models[which]`."""

    def __init__(self, models: Sequence[CategoryModel], which: Ints) -> None:
        n_levels = models[0].n_levels
        self.which = which
        self.theta = per_item(models, which, "theta", n_levels, n_levels)
        self.reference = per_item(models, which, "reference", n_levels)
        self._f = stacked(models, "f", len(KNOTS)).T.ravel()
        self._trend = stacked(models, "trend", len(KNOTS), n_levels).transpose(1, 2, 0).reshape(n_levels, -1)

    def curves(self, positions: Floats, which: Ints) -> tuple[Floats, Floats]:
        """f, and the trend per level, of models `which` at these positions."""
        knot, weight = between_knots(positions)
        knot = knot + which * len(KNOTS)
        f = self._f[knot] * (1 - weight) + self._f[knot + 1] * weight
        return f, self._trend.take(knot, axis=1) * (1 - weight) + self._trend.take(knot + 1, axis=1) * weight

    def on_blocks(self, blocks: Blocks) -> tuple[Floats, Floats]:
        """The trend and the herding term of each block, both (levels, blocks)."""
        f, trend = self.curves(blocks.positions, np.repeat(self.which, blocks.per_item))
        shown = f * (blocks.seen - blocks.spread(self.reference))
        return trend, np.stack([np.einsum("jb,jb->b", blocks.spread(row), shown) for row in self.theta])
