"""Lists for a batch of users."""

import numpy as np
from xxhash import xxh3_64_hexdigest

from herdless.models.arrays import Keys
from herdless.models.crowd.tallies import reward_of
from herdless.streamer.engine.activity import Activity
from herdless.streamer.engine.directory import Lookup
from herdless.streamer.engine.recommending.model import CrowdModel
from herdless.streamer.engine.recommending.options import Membership, find
from herdless.streamer.engine.recommending.records import Recommendations, RecommendedItem, RecommendedOption
from herdless.streamer.engine.recommending.statistics import Pairs, UserStatistics, tally
from herdless.streamer.settings.recommending import RecommendingSettings
from herdless.streamer.settings.scale import Scale


class Recommender:
    def __init__(
        self, model: CrowdModel, recent: Keys, lookup: Lookup, scale: Scale, settings: RecommendingSettings
    ) -> None:
        self.model, self.lookup, self.scale, self.settings = model, lookup, scale, settings
        keys, counts = np.unique(np.concatenate([recent, model.items]), return_counts=True)
        self.ranking = keys[np.argsort(-counts, kind="stable")[:500]]

    def statistics(self, activity: Activity) -> UserStatistics:
        pairs = Pairs.of(activity, self.scale.levels)
        membership = Membership.of(pairs.items, self.lookup(pairs.items), self.settings.options)
        tallies = tally(pairs, membership, np.zeros(len(pairs.user)))
        usual = -np.log(reward_of(np.arange(self.scale.levels), self.scale.levels)).mean()
        means = np.append(self.model.mean_loss, usual)[find(self.model.options, membership.keys)]
        expected = tallies.by_user(tallies.ratings * means[tallies.option])
        return UserStatistics.of(tallies, membership.keys, (tallies.by_user(tallies.loss) + 0.1) / (expected + 0.1))

    def recommend(
        self,
        activity: Activity,
        *,
        count: int | None = None,
        category: str | None = None,
        exclude: Keys | None = None,
        candidates: Keys | None = None,
    ) -> tuple[list[Recommendations], UserStatistics]:
        wanted = self.ranking if candidates is None else candidates
        directory = self.lookup(np.unique(wanted))
        rows = directory.find(wanted)
        shown = directory.take(rows[rows >= 0])
        columns = shown.keys.tolist(), shown.name.tolist(), shown.category.tolist(), shown.score.tolist()
        pool = [
            row
            for row, available in zip(zip(*columns, strict=True), shown.available, strict=True)
            if available and (category is None or category in row[2].split("|"))
        ]
        lists, barred = [], set() if exclude is None else set(exclude.tolist())
        for user, name in enumerate(activity.names):
            seen = barred | set(activity.item[activity.starts[user] : activity.starts[user + 1]].tolist())
            left = [row for row in pool[: len(seen) + 100] if row[0] not in seen]
            items = [RecommendedItem(r[1], r[3], r[3], "popular") for r in left[: count or self.settings.list_items]]
            best = list({r[2].split("|")[0]: r[3] for r in left}.items())[: self.settings.list_options]
            options = [RecommendedOption(option, score, score) for option, score in best]
            digest = xxh3_64_hexdigest(repr([name, [o.option for o in options], [i.item_id for i in items]]).encode())
            lists.append(Recommendations(name, digest, "popular", options, items))
        return lists, self.statistics(activity)
