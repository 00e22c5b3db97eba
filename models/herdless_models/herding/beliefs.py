"""What is believed of items' intrinsic logits μ, and the scores that follow.

Here and in the estimators the level is the first axis and the item the last, so that NumPy's inner loops are long.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats

Z_90 = 1.6448536269514722


@dataclass(frozen=True)
class Beliefs:
    """softmax(`logits`) is the expected intrinsic distribution. Shapes: (levels, items), (levels, levels, items)."""

    logits: Floats
    covariance: Floats


@dataclass(frozen=True)
class Scores:
    """Per item, in levels: the intrinsic `distribution` (items, levels), its `mean`, and a 90% interval for that.

    `herding` and `campaign` are the parts of mean - raw mean that are due to those. `now` is the quality of late.
    """

    distribution: Floats
    mean: Floats
    low: Floats
    high: Floats
    herding: Floats
    campaign: Floats
    now: Floats


def softmax(logits: Floats) -> Floats:
    """Eq. 9, over the first axis."""
    weights: Floats = np.exp(logits - logits.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights


def mean_level(distribution: Floats) -> Floats:
    mean: Floats = np.einsum("k,k...->...", np.arange(len(distribution), dtype=distribution.dtype), distribution)
    return mean


def deviations(distribution: Floats) -> Floats:
    """Each level minus the mean, (levels, items)."""
    return np.arange(len(distribution))[:, None] - mean_level(distribution)


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each item's matrix times its vector."""
    product: Floats = np.einsum("kjn,jn->kn", matrices, vectors)
    return product


def variance_along(slope: Floats, covariance: Floats) -> Floats:
    """The variance of a quantity with this gradient in μ: the delta method."""
    variance: Floats = np.maximum((slope * times(covariance, slope)).sum(axis=0), 0)
    return variance


def variance_of_mean(distribution: Floats, covariance: Floats) -> Floats:
    return variance_along(distribution * deviations(distribution), covariance)


def diagonal(values: Floats) -> Floats:
    """Diagonal matrices, (levels, levels, items)."""
    return np.eye(len(values))[:, :, None] * values


def interval(mean: Floats, variance: Floats, top: int) -> tuple[Floats, Floats]:
    """A 90% interval within 0 to `top`: Wilson's, so it leans away from the nearer end of the scale."""
    share = np.clip(mean / top, 0, 1)
    spread = share * (1 - share)
    width = Z_90**2 * variance / top**2 / np.maximum(spread, 1e-12)
    centre, half = share + width / 2, np.sqrt(width * spread + width**2 / 4)
    low, high = top * (centre - half) / (1 + width), top * (centre + half) / (1 + width)
    return np.clip(low, 0, mean), np.clip(high, mean, top)


def scores_of(distribution: Floats, variance: Floats, herding: Floats | None = None) -> Scores:
    top = len(distribution) - 1
    mean = np.minimum(mean_level(distribution), top)
    none = np.zeros_like(mean)
    return Scores(
        distribution.T, mean, *interval(mean, variance, top), none if herding is None else herding, none, mean
    )
