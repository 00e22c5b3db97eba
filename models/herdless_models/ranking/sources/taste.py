"""What the same people like in the long run, in any order: EASE (Steck 2019) over long stretches of each history."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.ranking.lists import Links
from herdless_models.ranking.past import Past
from herdless_models.ranking.ridge import Ridge


@dataclass(frozen=True)
class Taste:
    window: int = 60
    """Two items of one user count for less the further apart they are, and for nothing at this distance."""
    ridge: Ridge = Ridge(links=40, dropout=0.5)
    default_weight: float = 0.15
    disliked: float = 0.0

    def fit(self, crowd: Past, items: int) -> Links:
        nearness = 1 - np.abs(np.arange(-self.window, self.window + 1)) / self.window
        return self.ridge.fit(crowd, items, nearness, nearness)

    @property
    def by_age(self) -> Floats:
        return 1 - np.arange(self.window) / self.window
