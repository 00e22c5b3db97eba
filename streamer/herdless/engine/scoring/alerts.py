"""The records of the alerts topic: runs of ratings that an item's model makes very unlikely."""

import msgspec
import numpy as np

from herdless.engine.facts.descriptions import leading
from herdless.engine.facts.logs import Logs
from herdless.engine.scoring.directory import Directory
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import DECIMALS
from herdless.events.limits import DAY
from herdless.events.times import is_timed, iso_times
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints
from herdless_models.herding.bursts import find_bursts
from herdless_models.herding.histories import Summaries

HISTORICAL_AFTER = 2 * DAY
"""Over a day, so that today's burst on a site with day-only times is still news."""


class Alert(msgspec.Struct, gc=False):
    """A burst of ratings. It stays in the item's score until the site withdraws them."""

    item_id: str
    title: str | None
    start: str
    end: str
    count: int
    histogram: list[int]
    mean: float
    score_with: float
    score_without: float
    historical: bool
    version: int

    @property
    def key(self) -> str:
        return f"{self.item_id}@{self.start}"

    @staticmethod
    def item_in(key: str) -> str:
        return key.rpartition("@")[0]


def find_alerts(
    items: Directory, logs: Logs, summaries: Summaries, models: ModelSet, scale: Scale, now: int
) -> tuple[list[Alert], Ints]:
    """The bursts in these items' logs, and the row of each one's item."""
    category, histories, times = leading(items.category), logs.histories(scale.levels), logs.times
    bursts = find_bursts(models.select(category)[0], category.codes, histories, times, summaries, is_timed(logs.latest))
    # Ratings from a file without times only seem close together. They still show what is usual for their item.
    timed = is_timed(times[logs.starts[bursts.item] + bursts.first])
    columns = (column[timed] for column in (bursts.item, bursts.first, bursts.stop, bursts.mean_without))
    alerts = []
    for item, first, stop, without in zip(*columns, strict=True):
        run = slice(logs.starts[item] + first, logs.starts[item] + stop)
        histogram, count = np.bincount(histories.levels[run], minlength=scale.levels), int(stop - first)
        start, end = iso_times(times[run][[0, -1]])
        alerts.append(
            Alert(
                item_id=items.name.values[items.name.codes[item]],
                title=items.title.values[items.title.codes[item]] or None,
                start=start,
                end=end,
                count=count,
                histogram=histogram.tolist(),
                mean=round(float(histogram @ scale.values) / count, DECIMALS),
                score_with=float(items.score[item]),
                score_without=round(scale.low + scale.step * float(without), DECIMALS),
                historical=bool(times[run][-1] < now - HISTORICAL_AFTER),
                version=now,
            )
        )
    return alerts, bursts.item[timed]
