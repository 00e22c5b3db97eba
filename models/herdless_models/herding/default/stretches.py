"""Histories as the sequence design sees them: the mean of each stretch, with raters' harshness taken out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints, owners, ranks
from herdless_models.herding.default.patterns import EDGES, SIZES, STRETCH
from herdless_models.herding.default.raters import harshness
from herdless_models.herding.histories import Histories

TREND_ITEMS = 5.0
"""A trend is drawn toward flat as if by this many items that show none."""
ODD_STEP = 3.5
"""An item with a step of more deviations than this counts for less and less, so that a few cannot move the model."""


@dataclass(frozen=True)
class Stretches:
    """`means` is (items, stretches), of which each item has the first `whole`."""

    means: Floats
    whole: Ints
    chance: Floats
    """Per stretch, the variance of a rating around its neighbours."""
    between: float
    """The variance of items' true means."""
    cell: Ints
    rater: Ints
    surprise: Floats
    """For each rating: its flat place in `means`, its rater from 0, and how far it lies from its item's mean."""

    @classmethod
    def of(cls, histories: Histories) -> Stretches:
        histories = histories.between(0, int(EDGES[-1]))
        lengths, item, stretch = histories.lengths, owners(histories.starts), STRETCH[ranks(histories.lengths)]
        levels, rater = histories.levels.astype(np.float64), np.arange(len(item))
        if "rater" in histories.known and len(item):
            rater = np.unique(histories.known["rater"], return_inverse=True)[1]
            levels -= harshness(levels, item, rater)
        cell, whole = item * len(SIZES) + stretch, EDGES.searchsorted(lengths, "right") - 1
        means = np.bincount(cell, levels, len(lengths) * len(SIZES)).reshape(-1, len(SIZES)) / SIZES
        overall = np.bincount(item, levels, len(lengths)) / np.maximum(lengths, 1)
        surprise = levels - overall[item]
        within = float(surprise @ surprise) / max(len(item) - int(np.count_nonzero(lengths)), 1) + 1e-3
        spread = (surprise**2 * (lengths / np.maximum(lengths - 1, 1))[item], lengths[item] > 1)
        squares, counts = (np.bincount(stretch, values, len(SIZES)) for values in spread)
        known = lengths**2 / (lengths + 8.0) ** 2 + 1e-9
        away = overall - np.average(overall, weights=known)
        between = np.average(away**2 - within / np.maximum(lengths, 1), weights=known)
        chance = (squares + 100 * within) / (counts + 100)
        return cls(means, whole, chance, max(float(between), within / 50), cell, rater, surprise)

    @cached_property
    def present(self) -> Bools:
        return np.arange(len(SIZES)) < self.whole[:, None]

    @cached_property
    def steps(self) -> Floats:
        """(items, stretches - 1): how far each stretch lies above all before it, or 0 if the item lacks it."""
        earlier = (self.means * SIZES).cumsum(axis=1)[:, :-1] / EDGES[1:-1]
        steps: Floats = (self.means[:, 1:] - earlier) * self.present[:, 1:]
        return steps

    @cached_property
    def weight(self) -> Floats:
        """What each item counts for: 1, unless its ratings break sharply with its past."""
        usual = np.abs(self.steps).sum(axis=0) / (self.present[:, 1:].sum(axis=0) + 1) * np.sqrt(np.pi / 2)
        deviation = np.maximum(usual, np.sqrt(self.chance[1:] * (1 / SIZES[1:] + 1 / EDGES[1:-1])))
        weight: Floats = np.maximum(np.abs(self.steps / deviation).max(axis=1) / ODD_STEP, 1) ** -6
        return weight

    def trend(self, rows: slice = slice(None)) -> Floats:
        """Per stretch: how far these items' ratings lie above their first, on average."""
        weight = self.weight[rows]
        steps = weight @ self.steps[rows] / (weight @ self.present[rows, 1:] + TREND_ITEMS)
        trend = np.zeros(len(SIZES))
        for stretch, step in enumerate(steps, 1):
            trend[stretch] = step + trend[:stretch] @ SIZES[:stretch] / EDGES[stretch]
        return trend
