"""What the default model needs for forecasts, beyond what scores use.

A forecast is of each level's share, so here μ has a logit for every level, under a normal prior. It is also of ratings
as they will be given, so the trend that items share, and their drift, are part of it.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from herdless_models.arrays import Floats, Ints, mean_rows, owners, take_rows
from herdless_models.herding.beliefs import Beliefs, mean_level
from herdless_models.herding.default.patterns import AVERAGE, BEFORE, SIZES
from herdless_models.herding.default.stretches import Stretches
from herdless_models.herding.drift import overdispersion
from herdless_models.herding.histories import Histories
from herdless_models.herding.influence import Blocks, Influence, per_item, stacked
from herdless_models.herding.model import KNOTS, CategoryModel, matrix, vector
from herdless_models.herding.posterior import Likelihood, find_posterior
from herdless_models.herding.prior import Priors, default_prior, fit_priors
from herdless_models.herding.summaries import Summaries, summarise

PRIOR_ITEMS = 3000
"""Of each category, that the prior on μ is fitted to."""
SITE_TREND_ITEMS = 300
"""A category's trend starts from the site's, with the weight of this many items."""


def unfitted(model: CategoryModel) -> CategoryModel:
    return _with_prior(model, default_prior(model.n_levels), 0)


def believe(models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
    """Where quality drifts, a rating from n ratings ago is discounted by the overdispersion over n."""
    blocks, influence, n_levels = Blocks.of(summaries), Influence(models, which), summaries.n_levels
    age = blocks.spread(blocks.total(blocks.sizes)) + 1 - blocks.positions
    weights = 1 / influence.overdispersion(age, np.repeat(which, blocks.per_item))
    precision = np.linalg.inv(stacked(models, "prior_covariance", n_levels, n_levels).T).T.take(which, axis=-1)
    likelihood = _likelihood(influence, blocks, weights)
    return find_posterior(likelihood, per_item(models, which, "prior_mean", n_levels), precision).moments()[1]


def fit(
    models: list[CategoryModel],
    pooled: CategoryModel,
    histories: Histories,
    starts: Ints,
    summaries: Summaries,
    pool: Summaries,
    stretches: Stretches,
) -> tuple[list[CategoryModel], CategoryModel]:
    """Add these parts to the `models` of groups of items, and to the `pooled` one."""
    in_pool = _likelihood(Influence([pooled], np.zeros(len(pool), np.int64)), Blocks.of(pool), 1.0)
    parent = fit_priors(in_pool, np.array([0, len(pool)]), default_prior(pooled.n_levels), 12)
    if not models:
        return [], _with_prior(pooled, parent, 0)
    sizes, site_trend = np.diff(starts), stretches.trend()
    share = (sizes / (sizes + SITE_TREND_ITEMS))[:, None]
    trends = share * np.array([stretches.trend(rows) for rows in map(slice, starts[:-1], starts[1:], strict=True)])
    trends += (1 - share) * site_trend
    rows, starts = take_rows(starts, np.arange(len(models)), PRIOR_ITEMS)
    blocks, which = Blocks.of(summaries.take(rows)), owners(starts)
    backwards = Histories(histories.levels, histories.starts, histories.n_levels).take(rows).backwards()
    drift = overdispersion(Blocks.of(summarise(backwards, backwards.column("weight"))), which)
    typical = mean_rows(mean_level(blocks.average(blocks.counts / np.maximum(blocks.sizes, 1))), starts)
    places = mean_rows(blocks.average(_interpolation(blocks.positions)), starts).T
    variance = float(stretches.chance.mean())
    models = [
        structs.replace(model, trend=matrix(_trend(model, trend, own, mean, variance)), overdispersion=vector(row))
        for model, row, trend, own, mean in zip(models, drift, trends, places, typical, strict=True)
    ]
    likelihood = _likelihood(Influence(models, which), blocks, 1.0)
    priors = fit_priors(likelihood, starts, parent, 8, parent.take(np.zeros(len(models), np.int64)))
    return [_with_prior(model, priors, group) for group, model in enumerate(models)], _with_prior(pooled, parent, 0)


def _trend(model: CategoryModel, by_stretch: Floats, places: Floats, typical: float, variance: float) -> Floats:
    """(knots, levels): the logits of a trend in levels, less what herding gives. It averages 0 over these `places`."""
    position, knots = AVERAGE @ np.log(BEFORE + 1), np.log(KNOTS)
    near = np.exp(-2 * np.subtract.outer(knots, position) ** 2) * np.sqrt(SIZES)
    tilt = near @ by_stretch / near.sum(axis=1) / variance
    levels = np.arange(model.n_levels) - (model.n_levels - 1) / 2
    logits = np.outer(tilt, levels)
    if model.corrected:
        push = np.array(model.theta) @ levels * (typical - mean_level(np.array(model.reference))) / (levels @ levels)
        logits -= np.outer(model.f, push)
    trend: Floats = logits - places @ logits
    return trend


def _interpolation(positions: Floats) -> Floats:
    """(knots, positions): takes values at the knots to these positions."""
    return np.array([np.interp(np.log(positions), np.log(KNOTS), unit) for unit in np.eye(len(KNOTS))])


def _likelihood(influence: Influence, blocks: Blocks, weights: Floats | float) -> Likelihood:
    _, trend, herding = influence.on_blocks(blocks)
    used = blocks.weighted(weights)
    return Likelihood(used.total(used.counts), (used, trend + herding))


def _with_prior(model: CategoryModel, priors: Priors, group: int) -> CategoryModel:
    return structs.replace(
        model, prior_mean=vector(priors.mean[group]), prior_covariance=matrix(priors.covariance[group])
    )
