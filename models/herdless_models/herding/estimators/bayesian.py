"""The Bayesian average: each item's counts plus pseudo-counts, here fitted to its category."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.beliefs import Beliefs, Scores, diagonal, scores_of, softmax, variance_of_mean
from herdless_models.herding.groups import MIN_ITEMS, Groups, described
from herdless_models.herding.histories import Histories
from herdless_models.herding.influence import per_item
from herdless_models.herding.model import CategoryModel, vector
from herdless_models.herding.summaries import Summaries


class BayesianAverage:
    weighs_ratings = False

    def default(self, name: str, n_levels: int) -> CategoryModel:
        return CategoryModel(name=name, n_levels=n_levels, pseudo_counts=(2 / n_levels,) * n_levels)

    def fit(self, name: str, groups: Groups, penalty: float) -> tuple[list[CategoryModel], CategoryModel]:
        return [self._fit(name, groups.members(group)) for group in range(len(groups))], self._fit(name, groups.pool)

    def believe(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
        counts = summaries.histograms().T + per_item(models, which, "pseudo_counts", summaries.n_levels)
        total = counts.sum(axis=0)
        # With this factor the delta method gives the Dirichlet's exact variance.
        return Beliefs(np.log(counts), diagonal(total / (total + 1) / counts))

    def score(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores:
        beliefs = self.believe(models, which, summaries)
        distribution = softmax(beliefs.logits)
        return scores_of(distribution, variance_of_mean(distribution, beliefs.covariance))

    def _fit(self, name: str, histories: Histories) -> CategoryModel:
        if len(histories) < MIN_ITEMS:
            return self.default(name, histories.n_levels)
        return structs.replace(described(name, histories), pseudo_counts=vector(fit_dirichlet(histories.histograms())))


def fit_dirichlet(histograms: Ints) -> Floats:
    """The pseudo-counts of greatest marginal likelihood, by a fixed-point iteration on tallies of the counts."""
    columns = np.vstack([histograms.T, histograms.sum(axis=1)])
    longest = int(columns.max())
    above = np.array([len(column) - np.bincount(column, minlength=longest + 1).cumsum()[:-1] for column in columns])
    steps = np.arange(longest)
    prior: Floats = (histograms.sum(axis=0) + 1.0) / (histograms.sum() + 1.0) * 4
    for _ in range(500):
        slopes = (above / (np.append(prior, prior.sum())[:, None] + steps)).sum(axis=1)
        prior, last = np.maximum(prior * slopes[:-1] / slopes[-1], 0.005), prior
        if np.abs(prior / last - 1).max() < 1e-5:
            break
    return prior
