"""Holding a newly claimed shard's `alerts` table against the alerts topic.

A rebuild, or a Redis that goes back, makes the table forget what was published. A score or a list can simply be sent
again, but an alert's key depends on its campaign, so only the topic can say what there is to withdraw.
"""

import asyncio
import logging
from contextlib import suppress
from weakref import WeakSet

import msgspec
import numpy as np

from herdless.engine.scoring.alerts import Alert
from herdless.errors import UnreachableError
from herdless.events.texts import keys_of
from herdless.kafka.reading import ISOLATION_LEVELS, read_between
from herdless.kafka.topics import Topics
from herdless.tables import alerts
from herdless.tables.reader import PAGE
from herdless.tables.writes import Writes
from herdless.worker.claims import ClaimedShard, ClaimedShards
from herdless.worker.context import Context

Runs = dict[str, alerts.Run | None]
"""By record key. None is the same as no entry."""

log = logging.getLogger(__name__)


class AlertAudit:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._done: WeakSet[ClaimedShard] = WeakSet()
        self._reading: asyncio.Task[list[Runs]] | None = None
        self._versions: dict[ClaimedShard, int] = {}
        """The shards that were held as the reading began, with their `version` then."""

    def passed(self, shards: list[ClaimedShard]) -> list[ClaimedShard]:
        """Those whose doubtful alerts are marked for a sweep. The topic is read aside, so no score waits for it."""
        if self._reading and self._reading.done():
            reading, self._reading = self._reading, None
            self._conclude(reading, [shard for shard in shards if shard in self._versions])
        if not self._reading and (new := [shard for shard in shards if shard not in self._done]):
            self._versions = {shard: shard.table.state.version for shard in new}
            self._reading = asyncio.create_task(asyncio.to_thread(_views, self.context.topics))
        return [shard for shard in shards if shard in self._done]

    def _conclude(self, reading: asyncio.Task[list[Runs]], shards: list[ClaimedShard]) -> None:
        try:
            views = reading.result()
        except UnreachableError as error:
            return log.warning("Reading the alerts topic again: %s", error)
        except Exception as error:  # Such as a refusal, which must not keep items from being rescored.
            log.warning("Alerts from before a rebuild or a rollback of Redis cannot be checked: %s", error)
        else:
            if shards:
                held = ClaimedShards(self.context, shards)
                _store_doubts(held, self._doubts(held, views))
        self._done.update(shards)

    def _doubts(self, shards: ClaimedShards, views: list[Runs]) -> set[str]:
        """The keys on which a view and these shards' tables differ, those of other shards included."""
        stored: Runs = {}
        sent_since: set[str] = set()
        for shard in shards.claimed.values():
            for _, blobs in ClaimedShards(self.context, [shard]).scan("alerts", PAGE):
                page = list(alerts.standing(blobs))
                stored |= {alert.key: alerts.run_of(alert) for alert in page}
                sent_since |= {alert.key for alert in page if alert.version > self._versions[shard]}
        return {key for view in views for key in view | stored if view.get(key) != stored.get(key)} - sent_since


def _views(topics: Topics) -> list[Runs]:
    """What the topic says to subscribers of each isolation level. Records that are not alerts are left out."""
    names = [topics.connection.topic("alerts")]
    starts, ends = topics.starts(names), topics.written(names)
    views: dict[str, Runs] = {isolation: {} for isolation in ISOLATION_LEVELS}
    for isolation, view in views.items():
        for records in read_between(topics.connection, starts, ends, isolation):
            for record in records:
                with suppress(ValueError):
                    alert = None if record.value is None else msgspec.json.decode(record.value, type=Alert)
                    view[(record.key or b"").decode()] = alerts.run_of(alert)
    return list(views.values())


def _store_doubts(shards: ClaimedShards, doubts: set[str]) -> None:
    """Only for items that the shards know: the topic may be shared with another site."""
    by_item: dict[str, alerts.Alerts] = {}
    for key in doubts:
        by_item.setdefault(Alert.item_in(key), {})[key] = None
    keys, doubted = keys_of(list(by_item)), list(by_item.values())
    rows, writes = np.flatnonzero(shards.owns(keys)), Writes()
    for row, known, stored in zip(rows.tolist(), *shards.read(keys[rows], "about", "alerts"), strict=True):
        if known:
            writes.put("alerts", keys[[row]], [alerts.pack(alerts.unpack(stored) | doubted[row])])
    shards.commit(writes)
