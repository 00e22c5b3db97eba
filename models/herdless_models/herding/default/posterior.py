"""What items' ratings say of their quality, under the default model."""

from collections.abc import Sequence

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.beliefs import Z_90, Scores
from herdless_models.herding.default.quality import middles, with_mean
from herdless_models.herding.default.response import Response, response_of
from herdless_models.herding.influence import per_item
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.summaries import ECHO, WEIGHT, Summaries

SHAPE_RATINGS = 3.0
"""In `distribution`, the category's shape stands beside an item's own ratings as this many per level."""
LEAST_LOG_LIKELIHOOD = -100.0
"""Far smaller numbers are slow to compute with."""


def default_scores(models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores:
    """Of items whose models are either all corrected or all not."""
    responses, totals, top = list(map(response_of, models)), summaries.totals, summaries.n_levels - 1
    weight, level = summaries.summed(slice(WEIGHT, ECHO))
    mean, low, high = _without_herding(responses, which, weight, level)
    plain = mean
    if models[0].corrected:
        curves = np.array([response.curves for response in responses])
        mean, low, high = _integrate(responses, which, _slopes(summaries, which, curves), weight)
        # Where a law holds the score back, the interval still reaches as far as Eq. 1 would.
        curves = np.array([response.unbounded for response in responses])
        _, lowest, highest = _integrate(responses, which, _slopes(summaries, which, curves), weight)
        low, high = np.minimum(low, lowest), np.maximum(high, highest)
    herding = mean - plain
    doubt = Z_90 * herding * per_item(models, which, "relative_error")
    low, high = np.maximum(mean - np.hypot(mean - low, doubt), 0), np.minimum(mean + np.hypot(high - mean, doubt), top)
    recent = _without_herding(responses, which, totals["recent_weight"], totals["recent_level"])[0]
    uncapped = (level + totals["held_level"]) / np.maximum(weight + totals["held_weight"], 1e-9)
    campaign = np.where(totals["held_weight"] > 0, np.where(weight > 0, level / (weight + 1e-12), plain) - uncapped, 0)
    shape = with_mean(per_item(models, which, "shape", top + 1), mean)
    distribution = with_mean(summaries.histograms().T + SHAPE_RATINGS * (top + 1) * shape, mean)
    return Scores(distribution.T, mean, low, high, herding, campaign, (recent + herding).clip(0, top))


def herding_adjustments(model: CategoryModel, summaries: Summaries) -> Floats:
    """Just that part of `default_scores`."""
    response, which = response_of(model), np.zeros(len(summaries), np.int64)
    weight, level = summaries.summed(slice(WEIGHT, ECHO))
    corrected = _integrate([response], which, _slopes(summaries, which, response.curves[None]), weight)
    adjustments: Floats = corrected[0] - _without_herding([response], which, weight, level)[0]
    return adjustments


def cell_likelihoods(response: Response, summaries: Summaries) -> Floats:
    """(items, cells): the likelihood at the middle of each cell, up to a factor for each item."""
    slope = _slopes(summaries, np.zeros(len(summaries), np.int64), response.curves[None])
    # The integral up to each middle is linear in the slopes, so it is worked out for one slope at a time.
    unit, widths = np.eye(slope.shape[1]), np.diff(response.qualities.tilts)
    gain = middles(unit) * widths
    log_likelihood = slope @ (gain.cumsum(axis=1) - gain / 2 - widths * np.diff(unit) / 8)
    log_likelihood -= log_likelihood.max(axis=1, keepdims=True)
    likelihood: Floats = np.exp(np.maximum(log_likelihood, LEAST_LOG_LIKELIHOOD, out=log_likelihood))
    return likelihood


def _slopes(summaries: Summaries, which: Ints, curves: Floats) -> Floats:
    from herdless_models.herding.kernels.integrating import slopes

    sums = summaries.blocks[:, WEIGHT:].astype(np.float64, order="C")
    return slopes(sums, summaries.starts.astype(np.int64), which.astype(np.int64), curves)


def _without_herding(responses: list[Response], which: Ints, weight: Floats, level: Floats) -> Floats:
    by_weight, by_level = np.array([response.plain[0, :2] for response in responses]).transpose(1, 0, 2)
    return _integrate(responses, which, weight[:, None] * by_weight[which] + level[:, None] * by_level[which], weight)


def _integrate(responses: list[Response], which: Ints, slope: Floats, weight: Floats) -> Floats:
    """(3, items): the posterior mean of the mean level, and its 90% interval."""
    from herdless_models.herding.kernels.integrating import posterior

    tilts = np.array([response.qualities.tilts for response in responses])
    means = np.array([response.qualities.means for response in responses])
    prior = np.array([response.prior for response in responses])
    return posterior(slope, weight.astype(np.float64), which.astype(np.int64), np.diff(tilts), means, prior)
