"""The paper's null model, IMG (section 5.1): independent ratings, at maximum likelihood. Its score is the raw mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from herdless_models.arrays import Ints
from herdless_models.herding.beliefs import Beliefs, Scores, diagonal, mean_level, scores_of, softmax, variance_of_mean
from herdless_models.herding.groups import Groups
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.summaries import Summaries


class Independent:
    weighs_ratings = False

    def default(self, name: str, n_levels: int) -> CategoryModel:
        return CategoryModel(name=name, n_levels=n_levels)

    def fit(self, name: str, groups: Groups, penalty: float) -> tuple[list[CategoryModel], CategoryModel]:
        model = self.default(name, groups.pool.n_levels)
        return [model] * len(groups), model

    def believe(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
        """Smoothed by half a rating per level (Jeffreys), as a forecast cannot rule out a level not yet seen."""
        counts = summaries.histograms().T + 0.5
        return Beliefs(np.log(counts), diagonal(1 / counts))

    def score(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores:
        counts, beliefs = summaries.histograms().T, self.believe(models, which, summaries)
        counts = counts + ~counts.any(axis=0)
        shares, smooth = counts / counts.sum(axis=0), softmax(beliefs.logits)
        mean, wide = mean_level(shares), scores_of(smooth, variance_of_mean(smooth, beliefs.covariance))
        low, high = np.minimum(wide.low, mean), np.maximum(wide.high, mean)
        return replace(wide, distribution=shares.T, mean=mean, low=low, high=high, now=mean)
