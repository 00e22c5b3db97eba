"""The default model: Eq. 1 under a fitted prior on μ, with herding only where the arrow of time shows it."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from herdless_models.arrays import Floats, Ints, mean_rows, owners
from herdless_models.herding.arrow import F_KNOTS, Arrow, F, curves, interpolation, ordinal_basis
from herdless_models.herding.beliefs import Beliefs, Scores, mean_level, scores_of, softmax, variance_of_mean
from herdless_models.herding.breaks import warranted_share
from herdless_models.herding.dynamics import Estimate, fit_herding, fit_trends
from herdless_models.herding.groups import Groups, described
from herdless_models.herding.growth import with_growth
from herdless_models.herding.harmless import Rise, find_rise, fit_conformity
from herdless_models.herding.histories import Histories, Summaries, summarise
from herdless_models.herding.influence import Blocks, Influence, per_item
from herdless_models.herding.intrinsic import Unherded, believe
from herdless_models.herding.model import KNOTS, CategoryModel, matrix, vector
from herdless_models.herding.posterior import Likelihood
from herdless_models.herding.prior import Priors, default_prior, fit_priors


class Heard:
    def default(self, name: str, n_levels: int) -> CategoryModel:
        return _with_prior(CategoryModel(name=name, n_levels=n_levels), default_prior(n_levels), 0)

    def fit(self, name: str, groups: Groups, penalty: float) -> tuple[list[CategoryModel], CategoryModel]:
        pool = groups.pool
        parent = fit_priors(_unshifted(pool), np.array([0, len(pool)]), default_prior(pool.n_levels), 12)
        return _fit_groups(name, groups, parent) if len(groups) else [], _with_prior(described(name, pool), parent, 0)

    def believe(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
        """Where quality drifts, a rating from n ratings ago is discounted by the overdispersion over n."""
        blocks, influence = Blocks.of(summaries), Influence(models, which)
        age = blocks.spread(blocks.total(blocks.sizes)) + 1 - blocks.positions
        weights = 1 / influence.overdispersion(age, np.repeat(which, blocks.per_item))
        return Unherded(models, which, blocks, weights).beliefs

    def score(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores:
        if models[0].corrected:
            return _corrected_scores(models, which, Blocks.of(summaries))
        beliefs = believe(models, which, Likelihood(summaries.histograms().T))
        distribution = softmax(beliefs.logits)
        return scores_of(distribution, variance_of_mean(distribution, beliefs.covariance))


def _corrected_scores(models: Sequence[CategoryModel], which: Ints, blocks: Blocks) -> Scores:
    items = Unherded(models, which, blocks)
    distribution, variance = items.intrinsic(per_item(models, which, "conformity"))
    as_rated, rated = items.as_rated(), blocks.per_item > 0
    share = warranted_share(models, which, blocks, mean_level(distribution) - as_rated)
    distribution += (1 - share) * (items.rated - distribution)
    doubt = share * per_item(models, which, "relative_error") * (mean_level(items.pushed) - as_rated)
    return scores_of(distribution, variance + doubt**2, np.where(rated, mean_level(distribution) - as_rated, 0))


def _fit_groups(name: str, groups: Groups, parent: Priors) -> list[CategoryModel]:
    """Every group's prior and trend; then, for those with evidence of herding, the full model in their place."""
    counts = _unshifted(groups.histories)
    priors = fit_priors(counts, groups.starts, parent, 8, parent.take(np.zeros(len(groups), np.int64)))
    typical = mean_rows(counts.counts / counts.sizes, groups.starts).T
    basis = ordinal_basis(np.average(typical, axis=0, weights=np.diff(groups.starts)))
    arrow = Arrow(groups.histories, groups.starts, basis, typical, priors)
    parameters, evidence = fit_trends(arrow, priors)
    # These priors describe whole histories, so a trend must average 0 over the positions of the items.
    trends = basis.T @ curves(parameters, KNOTS)[0]
    trends -= trends @ _knot_shares(arrow.blocks, groups.starts)[:, :, None]
    models = [
        structs.replace(
            _with_prior(described(name, groups.members(group)), priors, group),
            trend=matrix(trends[group].T),
            overdispersion=vector(arrow.overdispersion[group]),
            evidence=round(float(evidence.own[group]), 2),
            site_evidence=round(evidence.site, 2),
        )
        for group in range(len(groups))
    ]
    chosen = np.flatnonzero(evidence.signs)
    if not len(chosen):
        return models
    if len(chosen) < len(groups):
        groups, priors = groups.select(chosen), priors.take(chosen)
        del arrow  # It holds most of a fit's memory.
        arrow = Arrow(groups.histories, groups.starts, basis, typical[chosen], priors)
    estimate = fit_herding(arrow, parameters[chosen], evidence.signs[chosen], priors)
    priors = fit_priors(arrow.likelihood(estimate.parameters), arrow.starts, parent, 7, priors)
    corrected, rise = _with_herding([models[group] for group in chosen], arrow, estimate, priors)
    del arrow
    blocks = Blocks.of(summarise(groups.histories))
    for group, model in zip(chosen, _with_effect(corrected, blocks, groups.starts, estimate, rise), strict=True):
        models[group] = model
    return models


def _with_herding(
    models: list[CategoryModel], arrow: Arrow, estimate: Estimate, priors: Priors
) -> tuple[list[CategoryModel], Rise]:
    """Moving the reference from the typical history toward a flat one leaves the logits as they were fitted.

    It only moves a part of the trend into the herding term.
    """
    (trend, f, mixing), basis = curves(estimate.parameters, KNOTS), arrow.basis
    lean = arrow.typical - 1 / basis.shape[1]
    push = mixing @ (lean @ basis.T)[:, :, None]
    rise = find_rise(estimate, push[:, 0, 0])
    models = [
        structs.replace(
            _with_prior(model, priors, group),
            corrected=True,
            theta=matrix(basis.T @ mixing[group] @ basis),
            f=vector(f[group]),
            trend=matrix((trend[group] - rise.multiple[group] * push[group] * f[group]).T @ basis),
            reference=vector(arrow.typical[group] - rise.multiple[group] * lean[group]),
        )
        for group, model in enumerate(models)
    ]
    return models, rise


def _with_effect(
    models: list[CategoryModel], blocks: Blocks, starts: Ints, estimate: Estimate, rise: Rise
) -> list[CategoryModel]:
    """Add the conformity, the size of the correction, and its error, which comes from those of f and the conformity."""
    which = owners(starts)
    conformity, doubt = fit_conformity(models, starts, blocks, rise)
    herding = Unherded(models, which, blocks).correction(conformity[which])
    effect, size = np.sqrt(mean_rows(herding**2, starts)), np.abs(estimate.parameters[:, F])
    weights = size * (_knot_shares(blocks, starts) @ interpolation(F_KNOTS, KNOTS).T)
    f_error = np.sqrt(np.einsum("gj,gjk,gk->g", weights, estimate.covariance[:, F, F], weights))
    error = np.minimum(np.hypot(f_error / ((weights * size).sum(axis=1) + 1e-12), doubt), 1)
    longest = np.maximum.reduceat(blocks.total(blocks.sizes), starts[:-1])
    return [
        structs.replace(
            with_growth(model, int(longest[group])),
            conformity=round(float(conformity[group]), 4),
            effect=round(float(effect[group]), 4),
            relative_error=round(float(error[group]), 4),
        )
        for group, model in enumerate(models)
    ]


def _knot_shares(blocks: Blocks, starts: Ints) -> Floats:
    """(groups, knots): the weight of each knot in a curve's mean over an item's positions, averaged over items."""
    return mean_rows(blocks.average(interpolation(KNOTS, blocks.positions)), starts).T


def _unshifted(histories: Histories) -> Likelihood:
    return Likelihood(np.ascontiguousarray(histories.histograms().T, np.float64))


def _with_prior(model: CategoryModel, priors: Priors, group: int) -> CategoryModel:
    return structs.replace(
        model, prior_mean=vector(priors.mean[group]), prior_covariance=matrix(priors.covariance[group])
    )
