"""From items' summaries to their directory entries and the records of the scores topic."""

from dataclasses import dataclass

import msgspec
import numpy as np

from herdless.engine.facts.descriptions import Descriptions, leading
from herdless.engine.scoring.directory import Directory
from herdless.engine.scoring.model_set import ModelSet
from herdless.events.batches import Columns
from herdless.events.texts import Texts
from herdless.events.times import is_timed, iso_times
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints
from herdless_models.herding import registry
from herdless_models.herding.summaries import Summaries

DECIMALS = 6


class Score(msgspec.Struct, gc=False):
    """An item's quality over its life. The three adjustments sum to `score - raw_mean`."""

    item_id: str
    title: str | None
    category: str
    count: int
    histogram: list[int]
    raw_mean: float
    score: float
    score_low: float
    score_high: float
    prior_adjustment: float
    herding_adjustment: float
    campaign_adjustment: float
    score_now: float
    distribution: list[float]
    model_version: int
    as_of: str | None
    version: int


@dataclass(frozen=True)
class RatedItems:
    """All that scoring needs to know of some items, which are in order of key."""

    about: Descriptions
    histogram: Ints
    summaries: Summaries
    latest: Ints
    """The time of each one's newest rating."""

    def take(self, rows: Ints) -> RatedItems:
        return RatedItems(self.about.take(rows), self.histogram[rows], self.summaries.take(rows), self.latest[rows])


@dataclass(frozen=True)
class Scored(Columns):
    """What a score record holds beyond the item's directory entry."""

    category: Texts
    histogram: Ints
    score_now: Floats
    distribution: Floats
    model_version: Ints
    latest: Ints


def score_items(
    items: RatedItems, models: ModelSet, scale: Scale, mapper: registry.Mapper = map
) -> tuple[Directory, Scored]:
    about, histogram = items.about, items.histogram
    categories = about.category
    category = leading(categories)
    chosen, versions = models.select(category)
    scores = registry.score(chosen, category.codes, items.summaries, mapper)
    count = histogram.sum(1, dtype=np.int64)
    directory = Directory(
        keys=about.keys,
        name=about.name,
        title=about.title,
        category=categories,
        available=about.available,
        first_seen=about.first_seen,
        count=count,
        raw_mean=np.divide(histogram @ np.array(scale.values), count, np.full(len(count), np.nan), where=count > 0),
        score=on_scale(scores.mean, scale),
        score_low=on_scale(scores.low, scale),
        score_high=on_scale(scores.high, scale),
        herding_adjustment=_as_change(scores.herding, scale),
        campaign_adjustment=_as_change(scores.campaign, scale),
        tags=about.tags,
        deleted=about.deleted,
    )
    now = on_scale(scores.now, scale)
    return directory, Scored(category, histogram, now, scores.distribution, versions, items.latest)


def score_records(directory: Directory, scored: Scored, rows: Ints, version: int) -> list[Score]:
    """The records of these rows, which must have ratings."""
    entry, more = directory.take(rows), scored.take(rows)
    timed = is_timed(more.latest).tolist()
    return list(
        map(
            Score,
            entry.name.tolist(),
            [title or None for title in entry.title.tolist()],
            more.category.tolist(),
            entry.count.tolist(),
            more.histogram.tolist(),
            entry.raw_mean.tolist(),
            entry.score.tolist(),
            entry.score_low.tolist(),
            entry.score_high.tolist(),
            np.round(entry.score - entry.raw_mean - entry.herding_adjustment - entry.campaign_adjustment, 12).tolist(),
            entry.herding_adjustment.tolist(),
            entry.campaign_adjustment.tolist(),
            more.score_now.tolist(),
            np.round(more.distribution.astype(float), DECIMALS + 2).tolist(),
            more.model_version.tolist(),
            [text if known else None for text, known in zip(iso_times(more.latest), timed, strict=True)],
            [version] * len(rows),
            strict=True,
        )
    )


def on_scale(levels: Floats, scale: Scale) -> Floats:
    """Levels as ratings, rounded for output."""
    ratings: Floats = np.round(scale.low + scale.step * levels.astype(float), DECIMALS)
    return ratings


def _as_change(levels: Floats, scale: Scale) -> Floats:
    change: Floats = np.round(scale.step * levels, DECIMALS) + 0.0
    return change
