"""HEARD and HEARD_C as published. They have no test of herding, and their penalty pulls every score to mid-scale."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.beliefs import Beliefs, Scores, diagonal, mean_level, scores_of, softmax, variance_of_mean
from herdless_models.herding.groups import Groups, described
from herdless_models.herding.growth import with_growth
from herdless_models.herding.histories import Histories
from herdless_models.herding.influence import Blocks, Influence, per_item
from herdless_models.herding.model import KNOTS, CategoryModel, matrix, vector
from herdless_models.herding.posterior import Likelihood, find_posterior
from herdless_models.herding.summaries import Summaries, summarise
from herdless_models.herding.surrogate import Inference, out_of_sample_mu

GROUP_CELLS = 500_000
TOTAL_CELLS = 2_000_000
"""Ratings times levels that Algorithm 1 gets, per category and in all: each round visits every one."""
DEFAULT_PENALTY = 1.0


@dataclass(frozen=True)
class AsPublished:
    constant: bool
    weighs_ratings = False

    def default(self, name: str, n_levels: int) -> CategoryModel:
        return CategoryModel(name=name, n_levels=n_levels, penalty=DEFAULT_PENALTY)

    def fit(self, name: str, groups: Groups, penalty: float) -> tuple[list[CategoryModel], CategoryModel]:
        ratings = min(GROUP_CELLS, TOTAL_CELLS // max(len(groups), 1)) // groups.pool.n_levels
        models = []
        for histories in map(groups.members, range(len(groups))):
            sample = histories.rows(0, int(np.searchsorted(histories.starts, ratings)))
            models.append(self._fit(name, sample, penalty))
        return models, CategoryModel(name=name, n_levels=groups.pool.n_levels, penalty=penalty)

    def believe(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
        return _solve(models, which, summaries)[0]

    def score(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores:
        beliefs, as_rated = _solve(models, which, summaries)
        distribution = softmax(beliefs.logits)
        herding = mean_level(distribution - as_rated) * (models[0].corrected & (np.diff(summaries.starts) > 0))
        return scores_of(distribution, variance_of_mean(distribution, beliefs.covariance), herding)

    def _fit(self, name: str, histories: Histories, penalty: float) -> CategoryModel:
        fitted = deque(Inference(histories, penalty, self.constant).states(), maxlen=1)[0].parameters
        sign = 1 if fitted.f.sum() >= 0 else -1
        model = structs.replace(
            described(name, histories),
            penalty=penalty,
            corrected=True,
            theta=matrix(sign * fitted.theta),
            f=vector(sign * fitted.f[np.minimum(KNOTS, len(fitted.f)) - 1]),
        )
        herding = self.score([model], np.zeros(len(histories), np.int64), summarise(histories)).herding
        return with_growth(structs.replace(model, effect=round(float(np.sqrt(np.mean(herding**2))), 4)), len(fitted.f))


def _solve(models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> tuple[Beliefs, Floats]:
    """μ, and the distribution that it gives the ratings as they were made.

    Algorithm 2 crawls when λ is small, so Newton's method finishes it, and gives the curvature for an interval.
    """
    blocks, penalty = Blocks.of(summaries), per_item(models, which, "penalty")
    likelihood = Likelihood(blocks.total(blocks.counts), (blocks, Influence(models, which).on_blocks(blocks)[2]))
    mu = out_of_sample_mu(likelihood, penalty)
    precision = diagonal(np.ones_like(mu) * penalty * np.maximum(likelihood.sizes, 1))
    posterior = find_posterior(likelihood, np.zeros_like(mu), precision, mu)
    return Beliefs(posterior.mode, posterior.covariance), likelihood.shares(posterior.mode)
