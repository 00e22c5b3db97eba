"""A shard's part when the outputs' placement changes: to use the new one, and to send its records again if asked."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import msgspec

from herdless.events.texts import keys_of
from herdless.kafka.producer import Record
from herdless.tables import alerts
from herdless.tables.placement import Phase
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from herdless.worker.claims import ClaimedShard, ClaimedShards
from herdless.worker.context import Context
from herdless_models.arrays import Keys

PAGE = 5000
TABLES = {"users": {"recommendations": "facts"}, "items": {"scores": "about", "alerts": "alerts"}}
"""By side and output, the table that has an entry for each key."""

Pages = Iterator[tuple[str, Keys, list[bytes]]]


class Resender:
    def __init__(self, context: Context, side: str) -> None:
        self.context, self._tables = context, TABLES[side]
        self._passes: WeakKeyDictionary[ClaimedShard, tuple[int, Pages]] = WeakKeyDictionary()

    async def step(self, shards: list[ClaimedShard]) -> bool:
        """Whether more can be done at once."""
        placement, more = self.context.placement, False
        for shard in shards:
            if placement.phase is Phase.SETTLED or shard.table.state.placed == placement.step:
                continue
            own = ClaimedShards(self.context, [shard])
            if placement.phase is Phase.RESENDING:
                if self._passes.get(shard, (0,))[0] != placement.step:
                    self._passes[shard] = placement.step, self._pages(shard, placement.resend)
                if page := next(self._passes[shard][1], None):
                    await self._resend(own, *page)
                    shard.dirty = more = True
                if shard.dirty:
                    continue
            shard.table.state.placed = placement.step
            own.commit()
        return more

    def _pages(self, shard: ClaimedShard, outputs: frozenset[str]) -> Pages:
        # Not the claimed shard itself, which the pass would then keep alive.
        reader = Shards(self.context.tables.client, [shard.table])
        wanted = {output: table for output, table in self._tables.items() if output in outputs}
        return ((output, *page) for output, table in wanted.items() for page in reader.scan(table, PAGE))

    async def _resend(self, shard: ClaimedShards, output: str, keys: Keys, blobs: list[bytes]) -> None:
        if output != "alerts":
            (writes := Writes()).add("dirty", keys)
            return shard.commit(writes)
        standing = list(alerts.standing(blobs))
        records: list[Record] = [(alert.key.encode(), msgspec.json.encode(alert), None) for alert in standing]
        await shard.send({output: (keys_of([alert.item_id for alert in standing]), records)}, Writes())
