"""The records of the alerts topic: one for each campaign."""

import msgspec
import numpy as np

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.logs import Logs
from herdless.engine.facts.rules import code_of
from herdless.engine.scoring.campaigns import Campaign, campaigns_in
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import DECIMALS
from herdless.events.limits import DAY
from herdless.events.times import iso_times
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints

HISTORICAL_AFTER = 2 * DAY
"""Over a day, so that today's campaign on a site with day-only times is still news."""


class Alert(msgspec.Struct, gc=False):
    """A campaign: a run of very low or very high ratings that is unlike its item's history.

    `held_back` of them count for nothing in the default score. `score_with` is the score if all counted, and
    `score_without` if none did. `verdict` is a moderator's: `genuine` or `fake`.
    """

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
    held_back: int = 0
    verdict: str | None = None

    @property
    def key(self) -> str:
        return f"{self.item_id}@{self.start}"

    @staticmethod
    def item_in(key: str) -> str:
        return key.rpartition("@")[0]


def find_alerts(logs: Logs, about: Descriptions, models: ModelSet, scale: Scale, now: int) -> tuple[list[Alert], Ints]:
    """Those of the items in `about`, from their whole `logs`; and the row of each one's item."""
    campaigns = campaigns_in(logs, about, models, scale)
    alerts = [alert_of(campaign, logs, about, scale, now) for campaign in campaigns]
    return alerts, np.array([campaign.row for campaign in campaigns], np.int64)


def alert_of(campaign: Campaign, logs: Logs, about: Descriptions, scale: Scale, now: int) -> Alert:
    histogram = np.bincount(code_of(logs.stamp[campaign.ratings]), minlength=scale.levels)
    start, end = iso_times(np.array([campaign.start, campaign.end]))
    return Alert(
        item_id=about.name.values[about.name.codes[campaign.row]],
        title=about.title.values[about.title.codes[campaign.row]] or None,
        start=start,
        end=end,
        count=len(campaign.ratings),
        histogram=histogram.tolist(),
        mean=round(float(histogram @ scale.values) / len(campaign.ratings), DECIMALS),
        score_with=campaign.score_with,
        score_without=campaign.score_without,
        historical=campaign.end < now - HISTORICAL_AFTER,
        version=now,
        held_back=campaign.held_back,
        verdict=campaign.verdict,
    )
