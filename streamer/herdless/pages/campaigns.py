"""Alerts as of now, with what a reader needs to judge them. They name no user."""

import msgspec
import numpy as np

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.logs import Logs
from herdless.engine.scoring.alerts import Alert, alert_of
from herdless.engine.scoring.campaigns import campaigns_in
from herdless.engine.scoring.model_set import ModelSet
from herdless.events.times import now
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints


class CurrentAlert(Alert, kw_only=True):
    """A record of the alerts topic as of now, beside the item's `score`.

    The campaign lies between the item's ratings number `first` and `last`. `newcomers` of its ratings were their
    raters' first, and a verdict covers `judged` of them. It has a `verdict` only while that is all of them.
    """

    score: float
    first: int
    last: int
    newcomers: int
    judged: int


def current_alerts(
    logs: Logs, about: Descriptions, scores: Floats, models: ModelSet, scale: Scale
) -> list[tuple[CurrentAlert, Ints]]:
    """Of the items in `about`, from their whole `logs`; each with the places of its ratings in those."""
    found = []
    for campaign in campaigns_in(logs, about, models, scale):
        first, last = (campaign.ratings[[0, -1]] - logs.starts[campaign.row] + 1).tolist()
        alert = CurrentAlert(
            **msgspec.structs.asdict(alert_of(campaign, logs, about, scale, now())),
            score=float(scores[campaign.row]),
            first=first,
            last=last,
            newcomers=int(np.count_nonzero(logs.earlier[campaign.ratings] == 0)),
            judged=campaign.judged,
        )
        found.append((alert, campaign.ratings))
    return found
