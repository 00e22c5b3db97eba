"""Fit `Tastes` by Gibbs sampling, with a fixed seed.

A young site's data leave its groups in doubt, and the mean of a chain predicts better than any single best fit. How
far groups and loadings spread is learnt too: where tastes are unrelated they shrink away, and users learn alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from herdless_models.arrays import Floats, Ints
from herdless_models.crowd.tallies import Tallies, ratio, sums
from herdless_models.crowd.tastes import Tastes, matrix, place, precision_per_rating

BURN_IN = 24
FEWEST_DRAWS, MOST_DRAWS = 24, 64
WORK = 600_000
"""Draws times the size of the sample: a small sample needs a longer chain, and can afford it."""

# What is assumed before any data, in units of the reward X, and how much data each assumption is worth.
MEAN, HARSHNESS = 0.5, 0.08
BETWEEN_OPTIONS, BETWEEN_GROUPS, BETWEEN_LOADINGS, QUIRK, NOISE = 0.06**2, 0.06**2, 0.02**2, 0.05**2, 0.15**2
PRIOR_USERS, PRIOR_OPTIONS, PRIOR_MEMBERS = 20.0, 4.0, 2.0
POOLED_USERS = 200.0
"""Each option's ψ leans on that of all options as if on this many users of its own."""
LEAST_QUIRK = 0.025**2
"""However alike the crowd, one user may differ, and must go on exploring to find out."""


@dataclass(frozen=True)
class Prior:
    """What the options have in common: the means and variances that their m and W are drawn with."""

    mean: float
    between_options: float
    between_groups: float
    loadings: Floats
    """The usual harshness, then zeros."""
    between_loadings: Floats


def fit_tastes(crowd: Tallies, groups: int, traits: int) -> Tastes:
    """The result has one more option than the crowd. The last stands for any option that nobody has rated."""
    rated = crowd.by_option(crowd.ratings) > 0
    rows = np.append(np.where(rated, np.cumsum(rated) - 1, -1), -1)
    crowd = crowd.renumbered(rows[:-1], int(rated.sum()))
    mean = (crowd.taste.sum() + MEAN) / (crowd.ratings.sum() + 1)
    usual = HARSHNESS * np.eye(traits)[0]
    prior = Prior(float(mean), BETWEEN_OPTIONS, BETWEEN_GROUPS, usual, np.full(traits, BETWEEN_LOADINGS))
    tastes = Tastes(
        np.full((crowd.options, groups), mean),
        np.tile(usual, (crowd.options, 1)),
        np.full(crowd.options, QUIRK),
        np.array(NOISE),
        np.full(groups, 1 / groups),
    )
    if crowd.options:
        tastes, prior = _run_chain(tastes, prior, crowd)
    unknown = prior.between_options + prior.between_groups + prior.between_loadings.sum()
    return replace(
        tastes,
        means=np.vstack([tastes.means, np.full(groups, prior.mean)])[rows],
        loadings=np.vstack([tastes.loadings, tastes.loadings.mean(axis=0) if crowd.options else usual])[rows],
        quirk=np.append(tastes.quirk, tastes.quirk.max(initial=QUIRK) + unknown)[rows],
    )


def _run_chain(tastes: Tastes, prior: Prior, crowd: Tallies) -> tuple[Tastes, Prior]:
    random, chain = np.random.default_rng(0), []
    draws = np.clip(WORK // (len(crowd.option) + 10 * crowd.options), FEWEST_DRAWS, MOST_DRAWS)
    for _ in range(BURN_IN + draws):
        tastes, prior = _sweep(tastes, prior, crowd, random)
        chain.append(tastes)
    return _average(chain[BURN_IN:]), prior


def _sweep(tastes: Tastes, prior: Prior, crowd: Tallies, random: Generator) -> tuple[Tastes, Prior]:
    """Draw each unknown in turn, given the rest."""
    groups, unit = len(tastes.shares), precision_per_rating(tastes, crowd)
    group, traits = _draw_users(tastes, crowd, random)
    weight, reading, cell = unit * crowd.ratings, unit * crowd.taste, crowd.option * groups + group[crowd.user]

    loadings = _draw_loadings(prior, crowd, traits, weight, reading - weight * tastes.means.ravel()[cell], random)
    by_traits = np.einsum("ei,ei->e", loadings.take(crowd.option, axis=0), traits.take(crowd.user, axis=0))
    weights = sums(cell, weight, tastes.means.size).reshape(-1, groups)
    readings = sums(cell, reading - weight * by_traits, tastes.means.size).reshape(-1, groups)
    overall, means = _draw_means(prior, weights, readings, random)

    quirk, noise = _variances(tastes, crowd, unit, by_traits + means.ravel()[cell])
    shares = random.dirichlet(np.bincount(group, minlength=groups) + PRIOR_MEMBERS)
    return Tastes(means, loadings, quirk, noise, shares), Prior(
        float(overall.mean()),
        float(_variance(overall - prior.mean, BETWEEN_OPTIONS)),
        float(_variance((means - overall[:, None]).ravel(), BETWEEN_GROUPS)),
        np.append(loadings[:, 0].mean(), prior.loadings[1:]),
        _variance(loadings - prior.loadings, BETWEEN_LOADINGS),
    )


def _draw_users(tastes: Tastes, crowd: Tallies, random: Generator) -> tuple[Ints, Floats]:
    """Each user's g, and z as (users, traits)."""
    placement = place(tastes, crowd)
    group = (placement.membership[:, :-1].cumsum(axis=1) < random.random((len(crowd), 1))).sum(axis=1)
    roots = _roots(np.ascontiguousarray(placement.covariance.T)).T
    return group, _normal(placement.traits[np.arange(len(crowd)), group], roots, random)


def _draw_loadings(
    prior: Prior, crowd: Tallies, traits: Floats, weight: Floats, reading: Floats, random: Generator
) -> Floats:
    """W: for each option, a regression on the traits. `reading` is `weight` times what the groups leave."""
    rank, by_trait = traits.shape[1], np.ascontiguousarray(traits.T)
    gram = ((by_trait[:, None] * by_trait).reshape(rank**2, -1) @ matrix(crowd, weight)).T.reshape(-1, rank, rank)
    covariance = np.linalg.inv(gram + np.diag(1 / prior.between_loadings))
    pull = matrix(crowd, reading).T @ traits + prior.loadings / prior.between_loadings
    return _normal(np.einsum("kij,kj->ki", covariance, pull), np.linalg.cholesky(covariance), random)


def _draw_means(prior: Prior, weights: Floats, readings: Floats, random: Generator) -> tuple[Floats, Floats]:
    """Each option's overall mean, with its groups integrated out so that the chain mixes, and then m."""
    damping = 1 / (1 + weights * prior.between_groups)
    doubt = 1 / ((weights * damping).sum(axis=1) + 1 / prior.between_options)
    overall = doubt * ((readings * damping).sum(axis=1) + prior.mean / prior.between_options)
    overall = random.normal(overall, np.sqrt(doubt))
    means = damping * (overall[:, None] + readings * prior.between_groups)
    return overall, random.normal(means, np.sqrt(damping * prior.between_groups))


def _variances(tastes: Tastes, crowd: Tallies, unit: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """ψ by a step of Fisher scoring, as EM would crawl, and σ² by a step of EM."""
    weight, residual = unit * crowd.ratings, unit * (crowd.taste - crowd.ratings * predicted)
    information = crowd.by_option(weight**2)
    own = tastes.quirk + ratio(crowd.by_option(residual**2 - weight), information, 0)
    users = information * (tastes.quirk + tastes.noise) ** 2
    pooled = (users @ own + PRIOR_USERS * QUIRK) / (users.sum() + PRIOR_USERS)
    quirk = np.maximum((users * own + POOLED_USERS * pooled) / (users + POOLED_USERS), LEAST_QUIRK)

    quirks = tastes.quirk[crowd.option]
    theta = predicted + quirks * residual
    scatter = crowd.taste_squares.sum() + theta @ (crowd.ratings * theta - 2 * crowd.taste)
    scatter += tastes.noise * (weight @ quirks)
    return quirk, np.array((scatter + PRIOR_USERS * NOISE) / (crowd.ratings.sum() + PRIOR_USERS))


def _average(chain: list[Tastes]) -> Tastes:
    """One model from many draws. What averaging hides of their disagreement is added to ψ."""
    means, shares = np.array([draw.means for draw in chain]), np.mean([draw.shares for draw in chain], axis=0)
    # Traits rotate from draw to draw, so we average W·Wᵀ and keep its main directions.
    stacked = np.hstack([draw.loadings for draw in chain]) / np.sqrt(len(chain))
    left, lengths, _ = np.linalg.svd(stacked, full_matrices=False)
    loadings = (left * lengths)[:, : chain[0].loadings.shape[1]]
    hidden = means.var(axis=0) @ shares + (stacked**2).sum(axis=1) - (loadings**2).sum(axis=1)
    quirk = np.mean([draw.quirk for draw in chain], axis=0) + hidden
    return Tastes(means.mean(axis=0), loadings, quirk, np.array(np.mean([draw.noise for draw in chain])), shares)


def _roots(matrices: Floats) -> Floats:
    """The upper Cholesky factors of (n, n, users) matrices, many times faster than with a LAPACK call for each."""
    roots = np.zeros_like(matrices)
    for k in range(len(matrices)):
        row = matrices[k, k:] - np.einsum("ju,jiu->iu", roots[:k, k], roots[:k, k:])
        roots[k, k:] = row / np.sqrt(row[0])
    return roots


def _normal(mean: Floats, root: Floats, random: Generator) -> Floats:
    """A draw for each row of `mean`, given the lower Cholesky factor of its covariance."""
    draw: Floats = mean + np.einsum("nij,nj->ni", root, random.normal(size=mean.shape))
    return draw


def _variance(deviations: Floats, assumed: float) -> Floats:
    variance: Floats = ((deviations**2).sum(axis=0) + PRIOR_OPTIONS * assumed) / (len(deviations) + PRIOR_OPTIONS)
    return variance
