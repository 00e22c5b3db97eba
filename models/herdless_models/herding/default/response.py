"""Eq. 1 in the form that scores use: the rating to expect of an item, by its quality, position and history.

A rating is expected at `path` + `echo` (history - `shown`). The path is Eq. 1 followed along the histories that items
of that quality have on average, and `shown` is that average. The echo is Eq. 1's slope there, within three bounds:

1. What is expected stays on the scale. So a top rating never speaks against an item, nor a bottom one for it.
2. A rating echoes at most twice (see `summaries`), so with a slope under 1/2 raising it never lowers the score.
3. What is expected rises with quality nearly as fast as without herding, so no rating counts for much over its share.

A blind rating is expected at the item's quality. One whose rater saw some other average than the history's is expected
at Eq. 1 for that average, taken as a line from the item's quality and within the same bounds.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import mean_level
from herdless_models.herding.default.quality import CELLS, Qualities, middles
from herdless_models.herding.model import KNOTS, CategoryModel


@dataclass(frozen=True)
class Laws:
    least_share: float = 0.3
    """However much it is echoed, a rating counts for this much of what the latest one does."""
    most_share: float = 1.5
    """The latest rating counts for no more than this many times its share of the mean."""
    most_share_by_echo: float = 1.15
    """Echoes are taken out only as far as that keeps it within this."""


LAWS = Laws()
RANKS = len(KNOTS) + 1
"""Blocks with curves of their own. Later ones use the last."""
LATE_RANK = 9
"""The block of ratings 257 to 512, which stands for a long history."""
EARLY_RANKS, EARLY_DISCOUNT = 6, 1.3
"""Where raters conform, the first rating loses this multiple of the pull, and each of so many blocks less."""
STEPS_PER_BLOCK = 2


@dataclass(frozen=True)
class Response:
    """`curves` is (RANKS, sums, edges). Times a block's sums, it gives the slope of the log-likelihood in the tilt.

    `plain` is the same without herding, `unbounded` without the third bound, and `prior` each cell's log mass.
    """

    qualities: Qualities
    curves: Floats
    plain: Floats
    unbounded: Floats
    prior: Floats


@lru_cache(maxsize=2048)
def response_of(model: CategoryModel) -> Response:
    qualities = Qualities.of(np.array(model.shape))
    means = np.broadcast_to(qualities.means, (RANKS, CELLS + 1))
    plain = curves = unbounded = _curves(*[_Line(means, means, np.zeros_like(means))] * 2)
    if model.corrected:
        (usual, stated), trust = _follow(model, qualities, model.offset), _trust(model)
        usual = usual._replace(echo=np.minimum(usual.echo, (trust.min() - LAWS.least_share) / 2))
        curves = trust * _curves(_lawful(qualities, *usual), _lawful(qualities, *stated))
        unbounded = trust * _curves(usual, stated)
    curves, plain, unbounded = model.information * np.array([curves, plain, unbounded])
    return Response(qualities, curves, plain, unbounded, np.log(model.prior))


def offset_for(model: CategoryModel, lift: float) -> float:
    """That at which herding raises late ratings by `lift` on average. The model's prior is of ratings as given."""
    qualities, offset = Qualities.of(np.array(model.shape)), 0.0
    rated, pull = middles(qualities.means), max(model.f[LATE_RANK - 1], 0.01)
    wanted = lift * pull / max(*model.f, 0.01)
    for _ in range(3):
        path = _lawful(qualities, *_follow(model, qualities, offset)[0]).path[LATE_RANK]
        found = np.average(rated - np.interp(rated, path, qualities.means), weights=model.prior)
        offset = float(np.clip(offset + (wanted - found) / pull, -qualities.top / 2, qualities.top / 2))
    return offset


def _trust(model: CategoryModel) -> Floats:
    """(RANKS, 1, 1). Where raters conform, the bounds leave most echoes in, so the first ratings count for less."""
    early = model.conformity * model.f[2] * EARLY_DISCOUNT * np.maximum(1 - np.arange(RANKS) / EARLY_RANKS, 0)
    trust: Floats = np.maximum(1 - early, LAWS.least_share)[:, None, None]
    return trust


class _Line(NamedTuple):
    """Each is (RANKS, edges)."""

    path: Floats
    shown: Floats
    echo: Floats


def _curves(usual: _Line, stated: _Line) -> Floats:
    path, quality = usual.path, stated.shown
    of_all = [-path, np.ones_like(path), -usual.echo, usual.echo * usual.shown]
    return np.stack([*of_all, path - quality, path - stated.path + stated.echo * quality, -stated.echo], axis=1)


def _follow(model: CategoryModel, qualities: Qualities, offset: float) -> tuple[_Line, _Line]:
    """Eq. 1 around the history as `summaries` weighs it, and around a display of the item's very quality."""
    theta = model.theta[1][1] - model.theta[1][0] - model.theta[0][1] + model.theta[0][0]
    neutral = model.conformity * qualities.means + (1 - model.conformity) * mean_level(np.array(model.reference))
    result = np.zeros((3, 2, RANKS, CELLS + 1))
    result[:2, :, 0] = history = placed = qualities.means
    log_knots, f = np.log(model.knots), np.array(model.f)
    for rank in range(1, RANKS):
        first, steps = 1 << (rank - 1), min(1 << (rank - 1), STEPS_PER_BLOCK)
        size = first // steps
        for before in range(first, 2 * first, size):
            pull = theta * np.interp(np.log(before + (size + 1) / 2), log_knots, f)
            on_show = np.array([history, qualities.means])
            ratings = qualities.mean_at(qualities.tilts + pull * (on_show - neutral + offset))
            rating, slopes = ratings[0], pull * qualities.variance_at(ratings)
            result[:, :, rank] += np.array([ratings, [placed, qualities.means], slopes]) / steps
            history = history + (rating - history) * size / (before + size)
            placed = placed + (rating - placed) * (1 - (before / (before + size)) ** 2)
    return _Line(*result[:, 0]), _Line(*result[:, 1])


def _lawful(qualities: Qualities, path: Floats, shown: Floats, echo: Floats) -> _Line:
    rise, top = np.diff(qualities.means), qualities.top
    least = rise / LAWS.most_share
    spare = np.maximum(np.diff(path) - least, 0) + 1e-12 * rise
    path_rise = least + spare * (rise - least).sum() / spare.sum(axis=1, keepdims=True)
    path = qualities.means[0] + np.pad(path_rise.cumsum(axis=1), ((0, 0), (1, 0)))
    room = np.maximum(path_rise - rise / LAWS.most_share_by_echo, 0) / np.maximum(np.diff(shown), 1e-12)
    bounds = [
        np.minimum(path / np.maximum(shown, 1e-12), (top - path) / np.maximum(top - shown, 1e-12)),
        np.pad(room, ((0, 0), (1, 0)), mode="edge"),
        np.pad(room, ((0, 0), (0, 1)), mode="edge"),
    ]
    return _Line(path, shown, np.minimum(echo, np.min(bounds, axis=0)))
