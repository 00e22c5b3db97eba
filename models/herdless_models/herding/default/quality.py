"""Quality as one number: the tilt t in p(level) ∝ shape(level) exp(t level).

A higher rating then always speaks for a higher quality, whatever the shape and the prior. The laws rest on that.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import mean_level, softmax

CELLS = 64
EDGE_SHARES = np.sin(np.linspace(0.004, np.pi / 2 - 0.004, CELLS + 1)) ** 2
"""The mean level at the edges of the cells, as a share of the top one. Cells are narrow where ratings vary little."""
_SEARCHED = np.sinh(np.linspace(-3.6, 3.6, 721))


def tilted(shape: Floats, tilts: Floats) -> Floats:
    """The distribution at each tilt, (levels, *tilts). `shape` is (levels,), or broadcasts to the result."""
    levels = np.arange(len(shape)).reshape(-1, *[1] * tilts.ndim)
    return softmax(np.log(shape).reshape(shape.shape + (1,) * (levels.ndim - shape.ndim)) + levels * tilts)


@dataclass(frozen=True)
class Qualities:
    """The range of qualities under one `shape`, cut into cells. `tilts` and mean levels are given at the edges."""

    shape: Floats
    tilts: Floats
    means: Floats

    @classmethod
    def of(cls, shape: Floats) -> Qualities:
        tilts = np.interp((len(shape) - 1) * EDGE_SHARES, mean_level(tilted(shape, _SEARCHED)), _SEARCHED)
        return cls(shape, tilts, mean_level(tilted(shape, tilts)))

    @property
    def top(self) -> int:
        return len(self.shape) - 1

    def mean_at(self, tilts: Floats) -> Floats:
        levels, tilts = np.arange(self.top + 1.0), tilts[..., None]
        weights = np.exp(tilts * levels - self.top * np.maximum(tilts, 0))
        means: Floats = weights @ (levels * self.shape) / (weights @ self.shape)
        return means

    def variance_at(self, means: Floats) -> Floats:
        """Of one rating of items with these mean levels."""
        variances: Floats = np.interp(means, *self._variances)
        return variances

    @cached_property
    def _variances(self) -> tuple[Floats, Floats]:
        return middles(self.means), np.diff(self.means) / np.diff(self.tilts)

    def spread_at(self, means: Floats, prior: Floats) -> Floats:
        """The deviation of items' mean levels, if all of this `prior` were shifted so that they average these."""
        shifted = self.mean_at(middles(self.tilts) + _SEARCHED[::8, None])
        average = shifted @ prior / prior.sum()
        spreads: Floats = np.interp(means, average, np.sqrt((shifted - average[:, None]) ** 2 @ prior))
        return spreads


def middles(edges: Floats) -> Floats:
    """From values at the edges, along the last axis, to the cells."""
    values: Floats = (edges[..., 1:] + edges[..., :-1]) / 2
    return values


def with_mean(distributions: Floats, means: Floats) -> Floats:
    """Positive distributions, (levels, items), tilted to have these mean levels."""
    from herdless_models.herding.kernels.integrating import tilt_to

    return tilt_to(np.ascontiguousarray(distributions.T), np.ascontiguousarray(means, np.float64)).T
