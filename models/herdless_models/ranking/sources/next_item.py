"""What people choose next: a ridge regression from a user's latest items to the one that follows."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.ranking.lists import Links
from herdless_models.ranking.past import Past
from herdless_models.ranking.ridge import Ridge


@dataclass(frozen=True)
class NextItem:
    window: int = 40
    """How many of a user's latest items count."""
    decay: float = 0.6
    """An item weighs (its age + 1) to the minus this."""
    backward: float = 0.5
    """What came before an item counts as this much of what came after it."""
    ridge: Ridge = Ridge(links=64)
    default_weight: float = 0.8

    def fit(self, crowd: Past, items: int) -> Links:
        weights = self.by_age
        together = np.pad(np.correlate(weights, weights, "full"), 1)
        following = np.concatenate([self.backward * weights[::-1], [0], weights]) / (1 + self.backward)
        return self.ridge.fit(crowd, items, together, following)

    @property
    def by_age(self) -> Floats:
        return (np.arange(self.window) + 1.0) ** -self.decay

    @property
    def disliked(self) -> float:
        return self.ridge.disliked
