"""A model of how tastes vary over the crowd, and what it says of one user.

A user's mean reward for option k is θ_k = m_gk + W_k · z + e_k, and each rating adds noise of variance σ².

- g is the user's group, and m_g that group's means. Raters who lie are simply groups of their own.
- z is a few standard normal traits, harshness first, that move many options together.
- e_k, of variance ψ_k, is the user's own quirk. It lets their ratings override the crowd.

The cost per user is linear in the options.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.crowd.tallies import Tallies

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

    @cached_property
    def by_moment(self) -> Floats:
        """What P(g), P(g) E z and E zzᵀ add to the mean of m_gk + W_k · z and of its square: (2, moments, options)."""
        means, loadings, squares = self.means, self.loadings, products(self.loadings, self.loadings)
        mean = np.hstack([means, products(np.ones_like(means), loadings), np.zeros_like(squares)])
        return np.array([mean.T, np.hstack([means**2, products(2 * means, loadings), squares]).T])


@dataclass(frozen=True)
class Placement:
    """Where some users' ratings put them among the crowd."""

    membership: Floats
    """P(g), as (users, groups)."""
    traits: Floats
    """E z given g, as (users, groups, traits)."""
    covariance: Floats
    """Of z given any g, as (users, traits, traits)."""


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
    from herdless_models.crowd.placing import place_users

    count, rank, groups = len(users), tastes.loadings.shape[1], len(tastes.shares)
    found = np.zeros((count, groups)), np.zeros((count, groups, rank)), np.zeros((count, rank, rank))
    model = np.ascontiguousarray(tastes.means), np.ascontiguousarray(tastes.loadings), tastes.quirk, float(tastes.noise)
    place_users(users.starts, users.option, users.ratings, users.taste, *model, np.log(tastes.shares), *found)
    return Placement(*found)


def beliefs(tastes: Tastes, users: Tallies) -> tuple[Floats, Floats]:
    """The posterior mean and variance of θ, each (users, options)."""
    from herdless_models.crowd.placing import believe

    placement = place(tastes, users)
    count, groups, rank = placement.traits.shape
    weighted = placement.traits * placement.membership[:, :, None]
    second = placement.covariance + np.einsum("ugi,ugj->uij", weighted, placement.traits)
    moments = placement.membership, weighted.reshape(count, groups * rank), second.reshape(count, rank**2)
    mean, square = np.concatenate(moments, axis=1) @ tastes.by_moment
    believe(users.starts, users.option, users.ratings, users.taste, tastes.quirk, float(tastes.noise), mean, square)
    return mean, square
