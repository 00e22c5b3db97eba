"""Find the history that sways nobody, against which the score is defined.

The arrow of time shows how far a history moves the next rater, but not from where. Two checks settle that. If raters
are pushed, as in Eq. 1, the whole catalogue's ratings move in step with f, away from mid-scale. And first ratings,
which are given with no history on show, reveal how far apart items really lie.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, mean_rows, owners, sum_rows
from herdless_models.herding.arrow import TILT, TREND_KNOTS, F
from herdless_models.herding.beliefs import mean_level, softmax
from herdless_models.herding.dynamics import Estimate
from herdless_models.herding.influence import Blocks
from herdless_models.herding.intrinsic import Unherded
from herdless_models.herding.model import CategoryModel

FADING_SPREAD = 0.05
"""How fast a catalogue's tilt may plausibly change with log i for other reasons."""
MULTIPLE_SPREAD = 0.4
"""How far from 1 `Rise.multiple` may plausibly be: praise may sway more than blame, or less."""


@dataclass(frozen=True)
class Rise:
    """Per group: the `multiple` of the predicted rise put down to herding, and how firmly its trend `refutes` it."""

    multiple: Floats
    refutes: Floats


def find_rise(estimate: Estimate, push: Floats) -> Rise:
    """Look in the trend for f(i) times `push`, the tilt that the typical history adds to that of a flat one.

    A trend of another shape or sign may have any cause, so it is not put down to herding.
    """
    rise = np.insert(estimate.parameters[:, F], 0, 0, axis=1) * push[:, None]
    # The trend's level is arbitrary, ratings may also fade steadily, and f's shape is known only roughly.
    fading = FADING_SPREAD * np.log(TREND_KNOTS)
    noise = estimate.covariance[:, TILT, TILT] + 1 + np.outer(fading, fading) + 0.03**2 * np.eye(TILT.stop)
    weighted = np.linalg.solve(noise, rise[:, :, None])[:, :, 0]
    found, predicted = (weighted * estimate.parameters[:, TILT]).sum(axis=1), (weighted * rise).sum(axis=1)
    absent, present = _weigh_with_others(np.array([np.zeros_like(found), found - predicted / 2]))
    multiple = np.clip((found + MULTIPLE_SPREAD**-2) / (predicted + MULTIPLE_SPREAD**-2), 0.5, 2.5)
    return Rise(np.maximum(present - absent, 0) * multiple, np.maximum(absent - present, 0))


def fit_conformity(models: Sequence[CategoryModel], starts: Ints, blocks: Blocks, rise: Rise) -> tuple[Floats, Floats]:
    """Per group of non-empty items, the conformity and its standard deviation.

    It is that at which scores from later ratings predict first ratings with a slope of 1. But where the trend refutes
    a push it is 1, the mildest correction: items that each change in their own way can pass for a push in all else.
    """
    which, later = owners(starts), (blocks.ranks > 0).astype(np.float64)
    items, grid = Unherded(models, which, blocks, later), np.linspace(0, 1, 11)
    scores = np.array([mean_level(items.intrinsic(conformity)[0]) for conformity in grid])

    def centred(values: Floats) -> Floats:
        return values - mean_rows(values, starts)[..., which]

    moments = centred(mean_level(blocks.counts[:, blocks.starts[:-1]]) - scores) * centred(scores[0])
    variance = sum_rows(moments[len(grid) // 2] ** 2, starts) + 1e-9
    weights = _weigh_with_others(-(sum_rows(moments, starts) ** 2) / (2 * variance))
    weights *= 1 - rise.refutes
    weights[-1] += rise.refutes
    conformity = grid @ weights
    return conformity, np.sqrt((weights * (grid[:, None] - conformity) ** 2).sum(axis=0))


def _weigh_with_others(fit: Floats) -> Floats:
    """From log-likelihoods (choices, groups) to probabilities. What the other groups show is held, but loosely."""
    return softmax(fit + np.log(softmax(fit.sum(axis=1, keepdims=True) - fit) + 0.002))
