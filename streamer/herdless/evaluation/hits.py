"""How often the item that a user takes next is in the list that they would have been shown."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.model import CrowdModel
from herdless.evaluation.replay import Moment, Period, Timeline, served
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Bools, Floats, Ints, Keys, owners


class Lister(Protocol):
    """Anything that can be raced."""

    def refit(self, period: Period, model: CrowdModel) -> None:
        """Learn from `period.crowd`. `model` is ours, fitted on the same."""

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        """The items shown, end to end, and the row of the user that each is for."""


@dataclass
class Served:
    """The engine itself."""

    timeline: Timeline
    settings: RecommendingSettings

    def refit(self, period: Period, model: CrowdModel) -> None:
        self._model = model

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        records, _ = served(self.timeline, self._model, moment, self.settings).recommend(users)
        user = np.repeat(np.arange(len(users)), [len(record.items) for record in records])
        return user, keys_of([item.item_id for record in records for item in record.items])


@dataclass
class MostPopular:
    """The items with the most events ever, less those that the user has had."""

    timeline: Timeline
    settings: RecommendingSettings

    def refit(self, period: Period, model: CrowdModel) -> None:
        self._start = period.start.event
        self._counts = np.bincount(self.timeline.item[: self._start], minlength=len(period.start.directory))

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        since = np.bincount(self.timeline.item[self._start : moment.event], minlength=len(self._counts))
        return first_unseen(moment.directory.keys, self._counts + since, users, self.settings)


def first_unseen(
    items: Keys, scores: Ints | Floats, users: Activity, settings: RecommendingSettings
) -> tuple[Ints, Keys]:
    """Lists from one score per item, the same for everyone. An item that scores 0 is never shown."""
    depth = min(settings.list_items + users.lengths.max(), np.count_nonzero(scores))
    top = np.flatnonzero(scores >= np.partition(scores, -max(depth, 1))[-max(depth, 1)])
    ranked = items[top[np.argsort(-scores[top], kind="stable")[:depth]]]
    unseen = np.ones((len(users), depth), bool)
    if settings.options != "item":
        had = np.isin(users.item, ranked)
        order = np.argsort(ranked)
        unseen[owners(users.starts)[had], order[np.searchsorted(ranked[order], users.item[had])]] = False
    user, place = np.nonzero(unseen & (unseen.cumsum(axis=1) <= settings.list_items))
    return user, ranked[place]


def usual_listers(timeline: Timeline, settings: RecommendingSettings) -> dict[str, Lister]:
    """The policy that `settings` names comes first, without exploration."""
    return {
        settings.policy: Served(timeline, replace(settings, no_exploration=True)),
        f"{settings.policy}, exploring": Served(timeline, replace(settings, no_exploration=False)),
        "recently popular": Served(timeline, replace(settings, policy="popular")),
        "most popular ever": MostPopular(timeline, settings),
    }


def hits_of(lister: Lister, moment: Moment, users: Activity, taken: Keys) -> Bools:
    """Whether each user's list holds the item that they take next."""
    user, item = lister.lists(moment, users)
    return np.bincount(user[item == taken[user]], minlength=len(users)) > 0
