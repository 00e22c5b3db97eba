"""What is raced in a replay: the engine's lists, and the interface that its rivals share with it."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.model import CrowdModel
from herdless.engine.recommending.recommender import Recommender
from herdless.evaluation.replay import Moment, Period, Timeline
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Ints, Keys


class Lister(Protocol):
    """Anything that can be raced."""

    def refit(self, period: Period, model: CrowdModel) -> None:
        """Learn from `period.crowd`. `model` is ours, fitted on the same."""

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        """The items shown, end to end, and the row of the user that each is for."""


Methods = dict[str, list[Lister]]
"""Each method with the settings to try. The best on the tested events is reported, which favours the method."""


@dataclass
class Served:
    """The engine itself."""

    timeline: Timeline
    settings: RecommendingSettings

    def refit(self, period: Period, model: CrowdModel) -> None:
        self._model = model

    def recommender(self, moment: Moment) -> Recommender:
        """All that serve one moment share its pool, which does not depend on the settings."""
        own = Recommender(self._model, moment.recent, lambda _: moment.directory, self.timeline.scale, self.settings)
        if id(self._model) not in moment.pools:
            moment.pools[id(self._model)] = own.pool
        own.pool = moment.pools[id(self._model)]
        own.inventory = own.pool.inventory
        return own

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        records = self.recommender(moment).lists(users)
        user = np.repeat(np.arange(len(users)), [len(record.items) for record in records])
        return user, keys_of([item.item_id for record in records for item in record.items])


def our_methods(timeline: Timeline, settings: RecommendingSettings) -> Methods:
    """The policy that `settings` names, with exploration and then without."""
    return {
        settings.policy: [Served(timeline, replace(settings, no_exploration=False))],
        f"{settings.policy}, no exploration": [Served(timeline, replace(settings, no_exploration=True))],
    }
