"""The normal prior on μ: its default, and its fit by marginal likelihood to groups of items."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, sum_rows
from herdless_models.herding.posterior import Likelihood, find_posterior

PARENT_ITEMS = 4.0
"""A parent prior counts as this many perfectly known items."""


@dataclass(frozen=True)
class Priors:
    """`mean` is (groups, levels) and `covariance` (groups, levels, levels)."""

    mean: Floats
    covariance: Floats

    def take(self, rows: Ints) -> Priors:
        return Priors(self.mean[rows], self.covariance[rows])

    def per_item(self, starts: Ints) -> tuple[Floats, Floats]:
        """Mean and precision, item last, for items sorted into these groups."""
        lengths = np.diff(starts)
        return np.repeat(self.mean.T, lengths, axis=-1), np.repeat(np.linalg.inv(self.covariance).T, lengths, axis=-1)


def default_prior(n_levels: int) -> Priors:
    """Wide, and aware that levels are ordered: items differ most in tilt, and neighbouring levels move together."""
    place = np.linspace(-1, 1, n_levels)
    smooth = np.exp(-2 * np.subtract.outer(place, place) ** 2)
    covariance = (n_levels - 1) / 4 * np.outer(place, place) + 0.4 * smooth + 0.05 * np.eye(n_levels)
    return Priors(np.zeros((1, n_levels)), _without_level(covariance[None]))


def fit_priors(
    likelihood: Likelihood, starts: Ints, parent: Priors, rounds: int, start: Priors | None = None
) -> Priors:
    """One prior per group of consecutive items, shrunk toward `parent`.

    The mean takes a Newton step. The covariance takes the minorise-maximise step for variance components, Σ' A Σ' = S,
    which unlike EM stays quick when most items have a rating or two.
    """
    priors, mode = start or parent, None
    items = np.diff(starts)[:, None, None] + PARENT_ITEMS
    for _ in range(rounds):
        mean, precision = priors.per_item(starts)
        posterior = find_posterior(likelihood, mean, precision, mode, steps=3 if mode is None else 1)
        mode, away = posterior.mode, posterior.moments()[0] - mean
        to_parent = (parent.mean - priors.mean)[:, :, None]
        pull = sum_rows(away, starts).T[:, :, None] + to_parent
        scatter = sum_rows(away[:, None] * away, starts).T + PARENT_ITEMS * parent.covariance - pull * pull.mT / items
        learnt = items * priors.covariance - sum_rows(posterior.covariance, starts).T
        inverse = np.linalg.inv(priors.covariance)
        shift = (priors.covariance @ np.linalg.solve(learnt, pull))[:, :, 0]
        shift /= np.maximum(np.abs(shift).max(axis=1, keepdims=True), 1)
        priors = Priors(priors.mean + shift, _without_level(_solve_riccati(inverse @ learnt @ inverse, scatter)))
    return priors


def _solve_riccati(middle: Floats, target: Floats) -> Floats:
    """The positive definite X with X `middle` X = `target`."""
    factor = np.linalg.cholesky(middle)
    values, vectors = np.linalg.eigh(factor.mT @ target @ factor)
    half = np.linalg.solve(factor.mT, vectors) * np.maximum(values, 1e-9)[:, None, :] ** 0.25
    solution: Floats = half @ half.mT
    return solution


def _without_level(covariance: Floats) -> Floats:
    """Adding a number to every logit changes nothing, so that direction gets a fixed variance of its own."""
    n_levels = covariance.shape[-1]
    centre = np.eye(n_levels) - 1 / n_levels
    pinned: Floats = centre @ covariance @ centre + 1 / n_levels
    return pinned
