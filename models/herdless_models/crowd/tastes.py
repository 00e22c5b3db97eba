"""A model of how tastes vary over the crowd, and what it says of one user.

A user's mean reward for option k is θ_k = m_gk + W_k · z + e_k, and each rating adds noise of variance σ².

- g is the user's group, and m_g that group's means. Raters who lie are simply groups of their own.
- z is a few standard normal traits, harshness first, that move many options together.
- e_k, of variance ψ_k, is the user's own quirk. It lets their ratings override the crowd.

The cost per user is linear in the options. Arrays have users last, so that NumPy's loops run over them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.crowd.tallies import Tallies
from herdless_models.matrices import invert

DENSE_OPTIONS = 64
"""Up to here a dense table is faster than a sparse one, and spares the import of SciPy."""


@dataclass(frozen=True)
class Tastes:
    means: Floats
    """m, as (options, groups)."""
    loadings: Floats
    """W, as (options, traits)."""
    quirk: Floats
    """ψ by option."""
    noise: Floats
    """σ², as a scalar array."""
    shares: Floats
    """By group."""


@dataclass(frozen=True)
class Placement:
    """Where some users' ratings put them among the crowd."""

    membership: Floats
    """P(g), as (groups, users)."""
    traits: Floats
    """E z given g, as (traits, groups, users)."""
    covariance: Floats
    """Of z given any g, as (traits, traits, users)."""


def products(left: Floats, right: Floats) -> Floats:
    """The outer product of each pair of rows, flattened."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])


def matrix(users: Tallies, values: Floats) -> Any:
    """One value per entry as a (users, options) matrix, to multiply by."""
    if users.options <= DENSE_OPTIONS:
        return users.table(values)
    from scipy.sparse import csr_array

    return csr_array((values, users.option, users.starts), shape=(len(users), users.options))


def precision_per_rating(tastes: Tastes, users: Tallies) -> Floats:
    """For each entry, 1/(σ² + nψ). Times n, it is the precision of the user's mean as a reading of m_gk + W_k · z."""
    return 1 / (tastes.noise + users.ratings * tastes.quirk[users.option])


def place(tastes: Tastes, users: Tallies) -> Placement:
    """The posterior of each user's group and traits."""
    means, loadings, unit = tastes.means, tastes.loadings, precision_per_rating(tastes, users)
    weight, reading = matrix(users, unit * users.ratings).T, matrix(users, unit * users.taste).T
    rank, groups = loadings.shape[1], means.shape[1]
    precision = np.ascontiguousarray(products(loadings, loadings).T @ weight).reshape(rank, rank, len(users))
    covariance = invert(precision + np.eye(rank)[:, :, None])
    pull = np.ascontiguousarray(products(-loadings, means).T @ weight).reshape(rank, groups, len(users))
    pull += (loadings.T @ reading)[:, None]
    traits = np.einsum("iju,jgu->igu", covariance, pull)
    evidence = 0.5 * np.einsum("igu,igu->gu", traits, pull)
    evidence += means.T @ reading - (0.5 * means**2).T @ weight + np.log(tastes.shares)[:, None]
    membership = np.exp(evidence - evidence.max(axis=0))
    return Placement(membership / membership.sum(axis=0), traits, covariance)


def beliefs(tastes: Tastes, users: Tallies) -> tuple[Floats, Floats]:
    """The posterior mean and variance of θ, each (users, options)."""
    means, loadings, placement = tastes.means, tastes.loadings, place(tastes, users)
    rank, groups = loadings.shape[1], means.shape[1]
    weighted = placement.traits * placement.membership
    second = placement.covariance + np.einsum("igu,jgu->iju", weighted, placement.traits)
    mean = placement.membership.T @ means.T + weighted.sum(axis=1).T @ loadings.T
    square = placement.membership.T @ (means**2).T
    square += weighted.reshape(rank * groups, len(users)).T @ products(2 * loadings, means).T
    square += second.reshape(rank**2, len(users)).T @ products(loadings, loadings).T
    variance = np.maximum(square - mean**2, 0) + tastes.quirk

    cell, quirk, unit = (users.user, users.option), tastes.quirk[users.option], precision_per_rating(tastes, users)
    borrowed = tastes.noise * unit
    mean[cell] = borrowed * mean[cell] + quirk * unit * users.taste
    variance[cell] = borrowed**2 * (variance[cell] - quirk) + borrowed * quirk
    return mean, variance
