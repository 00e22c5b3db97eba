"""From μ to the score: how an item would have been rated had its history swayed nobody.

If a history pushes every rater alike, the harmless one is the model's reference. If it pulls raters toward itself, the
harmless one is the item's own distribution. The model's conformity mixes the two.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.beliefs import Beliefs, deviations, mean_level, softmax, times, variance_of_mean
from herdless_models.herding.influence import Blocks, Influence, per_item, stacked
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.posterior import Likelihood, find_posterior

MAX_FEEDBACK = 0.7
"""Caps the share of a change in the shown mean that the next rating repeats, which must stay below 1."""


def believe(models: Sequence[CategoryModel], which: Ints, likelihood: Likelihood) -> Beliefs:
    """The posterior under each item's prior."""
    n_levels = models[0].n_levels
    precision = np.linalg.inv(stacked(models, "prior_covariance", n_levels, n_levels).T).T.take(which, axis=-1)
    return find_posterior(likelihood, per_item(models, which, "prior_mean", n_levels), precision).moments()[1]


class Unherded:
    """Items under models with herding. Rating weights below 1 in `weights`, per block, discount their evidence."""

    def __init__(
        self, models: Sequence[CategoryModel], which: Ints, blocks: Blocks, weights: Floats | None = None
    ) -> None:
        influence = Influence(models, which)
        f, trend, herding = influence.on_blocks(blocks)
        used = blocks if weights is None else blocks.weighted(weights)
        likelihood = Likelihood(used.total(used.counts), (used, trend + herding))
        self.beliefs = believe(models, which, likelihood)
        self._likelihood = likelihood
        self._logits = self.beliefs.logits + blocks.average(trend)
        self.pushed = softmax(self._logits)
        """The distribution under the model's reference history: the intrinsic one at a conformity of 0."""
        self._pull, self._reference = influence.theta * blocks.average(f), influence.reference

    def as_rated(self) -> Floats:
        """The mean rating expected under the histories that raters did see."""
        return mean_level(self.rated)

    @cached_property
    def rated(self) -> Floats:
        """Likewise, the distribution."""
        return self._likelihood.shares(self.beliefs.logits)

    def correction(self, conformity: Floats) -> Floats:
        """How far herding has moved the mean, with its sign reversed."""
        return mean_level(self.intrinsic(conformity)[0]) - self.as_rated()

    def intrinsic(self, conformity: Floats | float) -> tuple[Floats, Floats]:
        """The distribution under a harmless history, and the variance of its mean.

        That history depends on the distribution itself; one Newton step from the reference history finds it.
        """
        away = deviations(self.pushed)
        slope = self.pushed * away
        spread = np.maximum((slope * away).sum(axis=0), 1e-12)
        feedback = conformity * (slope * times(self._pull, slope)).sum(axis=0) / spread
        gain = 1 / (1 - np.clip(feedback, -1, MAX_FEEDBACK))
        distribution = softmax(self._logits + conformity * gain * times(self._pull, self.pushed - self._reference))
        return distribution, gain**2 * variance_of_mean(distribution, self.beliefs.covariance)
