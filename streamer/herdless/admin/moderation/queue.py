"""Which campaigns there are, and what each does to its item's score as of now."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import msgspec
import numpy as np

from herdless.engine.facts.logs import Logs
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import score_items
from herdless.events.texts import keys_of
from herdless.pages.campaigns import CurrentAlert, current_alerts
from herdless.tables.reader import TableReader
from herdless_models.arrays import Keys

State = Literal["open", "fake", "genuine"]
RATINGS_AT_ONCE = 200_000
"""Logs are read about so many ratings at a time, or one item's."""


class Queue(msgspec.Struct):
    """The latest first, out of `total`. `open` counts those with no verdict, whichever were asked for."""

    alerts: list[CurrentAlert]
    total: int
    open: int


@dataclass(frozen=True)
class Found:
    alert: CurrentAlert
    ratings: Logs
    """The campaign's own, as one row."""


def read_queue(
    tables: TableReader, models: ModelSet, state: State | None, item_id: str | None, count: int, offset: int = 0
) -> Queue:
    """The stored alerts choose the page. Their figures date from when they were published, so they are made anew."""
    stored = list(tables.alerts(keys_of([item_id]) if item_id else None))
    wanted = [alert for alert in stored if state in (None, alert.verdict or "open")]
    page = sorted(wanted, key=attrgetter("end", "key"), reverse=True)[offset : offset + count]
    keys = np.unique(keys_of([alert.item_id for alert in page]))
    current = {found.alert.key: found.alert for found in campaigns_of(tables, models, keys)}
    alerts = [current[alert.key] for alert in page if alert.key in current]
    return Queue(alerts, len(wanted), sum(not alert.verdict for alert in stored))


def campaigns_of(tables: TableReader, models: ModelSet, keys: Keys) -> Iterator[Found]:
    """Of the items with these sorted keys, each item's oldest first."""
    if not len(keys):
        return
    items = tables.rated(keys)
    directory = score_items(items, models, tables.scale)[0]
    batch = np.cumsum(directory.count) // RATINGS_AT_ONCE
    for rows in (np.flatnonzero(batch == number) for number in np.unique(batch)):
        logs = tables.logs(directory.keys[rows])
        for alert, places in current_alerts(logs, items.about.take(rows), directory.score[rows], models, tables.scale):
            yield Found(alert, logs.at(places, np.array([0, len(places)])))
