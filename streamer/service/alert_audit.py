"""Holding a newly claimed shard's `alerts` table against the alerts topic.

A rebuild, or a Redis that goes back, makes the table forget what was published. A score or a list can simply be sent
again, but an alert's key depends on its burst, so only the topic can say what there is to withdraw.
"""

import asyncio
from contextlib import suppress
from weakref import WeakSet

import msgspec
import numpy as np

from herdless.streamer.engine.alerts import Alert
from herdless.streamer.events.texts import keys_of
from herdless.streamer.service.context import Context
from herdless.streamer.service.held import Held, HeldShards
from herdless.streamer.service.watching import read_topic
from herdless.streamer.settings.service import ConnectionSettings
from herdless.streamer.tables import alerts
from herdless.streamer.tables.writes import Writes


class AlertAudit:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._done: WeakSet[Held] = WeakSet()
        self._reading: tuple[list[Held], asyncio.Task[dict[str, alerts.Alerts]]] | None = None
        """The shards that were held before the reading began. No other worker has published for them since."""

    def passed(self, shards: list[Held]) -> list[Held]:
        """Those whose doubtful alerts are marked for a sweep. The topic is read aside, so no score waits for it."""
        if self._reading and self._reading[1].done():
            (read_for, reading), self._reading = self._reading, None
            published, still_held = reading.result(), [shard for shard in read_for if shard in shards]
            if still_held:
                _mark_doubts(HeldShards(self.context, still_held), published)
                self._done.update(still_held)
        if not self._reading and (new := [shard for shard in shards if shard not in self._done]):
            self._reading = new, asyncio.create_task(asyncio.to_thread(_published, self.context.settings.connection))
        return [shard for shard in shards if shard in self._done]


def _published(connection: ConnectionSettings) -> dict[str, alerts.Alerts]:
    """By item, each key's last record, with None for a tombstone. Records that are not alerts are left out."""
    by_item: dict[str, alerts.Alerts] = {}
    for records in read_topic(connection, "alerts", from_start=True, follow=False, outwait_transactions=True):
        for record in records:
            with suppress(ValueError):
                key = (record.key or b"").decode()
                alert = None if record.value is None else msgspec.json.decode(record.value, type=Alert)
                by_item.setdefault(Alert.item_in(key), {})[key] = alert
    return by_item


def _mark_doubts(shards: HeldShards, published: dict[str, alerts.Alerts]) -> None:
    keys, of_item = keys_of(list(published)), list(published.values())
    rows, writes = np.flatnonzero(shards.owns(keys)), Writes()
    for row, known, stored in zip(rows.tolist(), *shards.read(keys[rows], "about", "alerts"), strict=True):
        held = alerts.unpack(stored)
        if known and (doubts := alerts.doubts(held, of_item[row])):
            writes.put("alerts", keys[[row]], [alerts.pack(held | dict.fromkeys(doubts))])
    shards.commit(writes)
