"""The default model."""

from collections.abc import Sequence

import numpy as np

from herdless.models.arrays import Ints
from herdless.models.herding.beliefs import Beliefs, Scores, scores_of, softmax, variance_of_mean
from herdless.models.herding.groups import Groups
from herdless.models.herding.histories import Histories, Summaries
from herdless.models.herding.influence import per_item, stacked
from herdless.models.herding.model import CategoryModel
from herdless.models.herding.posterior import Likelihood, find_posterior
from herdless.models.herding.prior import Priors, default_prior, fit_priors


class Heard:
    def default(self, name: str, n_levels: int) -> CategoryModel:
        return _model(name, default_prior(n_levels), 0, 0, 0)

    def fit(self, name: str, groups: Groups, penalty: float) -> tuple[list[CategoryModel], CategoryModel]:
        pool = groups.pool
        pooled, _ = fit_priors(_plain(pool), np.array([0, len(pool)]), default_prior(pool.n_levels), 12)
        own, _ = fit_priors(_plain(groups.histories), groups.starts, pooled.take(np.zeros(len(groups), int)), 8)
        items, ratings = np.diff(groups.starts).tolist(), np.diff(groups.histories.starts[groups.starts]).tolist()
        models = [_model(name, own, group, items[group], ratings[group]) for group in range(len(groups))]
        return models, _model(name, pooled, 0, len(pool), len(pool.levels))

    def believe(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
        n_levels = summaries.n_levels
        precision = np.linalg.inv(stacked(models, "prior_covariance", n_levels, n_levels).T).T.take(which, axis=-1)
        mean = per_item(models, which, "prior_mean", n_levels)
        return find_posterior(Likelihood(summaries.histograms().T), mean, precision).moments()[1]

    def score(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores:
        beliefs = self.believe(models, which, summaries)
        distribution = softmax(beliefs.logits)
        return scores_of(distribution, variance_of_mean(distribution, beliefs.covariance))


def _plain(histories: Histories) -> Likelihood:
    return Likelihood(np.ascontiguousarray(histories.histograms().T, np.float64))


def _model(name: str, priors: Priors, group: int, items: int, ratings: int) -> CategoryModel:
    return CategoryModel(
        name=name,
        n_levels=priors.mean.shape[1],
        items_used=items,
        ratings_used=ratings,
        prior_mean=tuple(priors.mean[group].tolist()),
        prior_covariance=tuple(map(tuple, priors.covariance[group].tolist())),
    )
