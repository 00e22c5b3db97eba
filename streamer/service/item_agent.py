"""The item agent: keeps each item's description, log and histogram."""

import numpy as np

from herdless.models.arrays import Bools, Keys
from herdless.streamer.engine.deltas import Deltas
from herdless.streamer.engine.descriptions import Descriptions
from herdless.streamer.engine.ordering import mix
from herdless.streamer.service.context import Context
from herdless.streamer.service.item_publisher import ItemPublisher
from herdless.streamer.service.rounds import Fetch
from herdless.streamer.service.shards import Held, ShardAgent
from herdless.streamer.tables import items
from herdless.streamer.tables.packing import fields_of, pack_rows, unpack, unpack_rows
from herdless.streamer.tables.shard import Shard, Writes


class ItemAgent(ShardAgent):
    name = "items"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._publisher = ItemPublisher(context, self.in_turn)

    async def publish(self, shards: list[Held]) -> bool:
        return await self._publisher.step(shards)

    async def apply(self, fetches: dict[Held, Fetch]) -> None:
        deployment = self.context.tables.deployment
        for shard, fetch in fetches.items():
            state, writes = shard.table.state, Writes()
            batches = [unpack(record.value, Descriptions, Deltas) for record in fetch.records]
            if said := [batch for batch in batches if isinstance(batch, Descriptions)]:
                writes.mark("dirty", _describe(shard.table, writes, said))
            marks = np.array(state.marks or [-1] * deployment.shards)
            deltas = [batch.unseen(marks) for batch in batches if isinstance(batch, Deltas)]
            if any(map(len, deltas)):
                writes.mark(
                    "dirty", items.append(shard.table, writes, Deltas.concatenate(deltas), deployment.scale.levels)
                )
            state.offset, state.marks = fetch.stop, marks.tolist()
            shard.table.commit(writes)
            shard.dirty = True


def _describe(table: Shard, writes: Writes, said: list[Descriptions]) -> Keys:
    """Merge what was said into the stored descriptions, and give the items whose directory entry that changes."""
    new = Descriptions.concatenate(said)
    (stored,) = table.read(np.unique(new.keys), "about")
    held = unpack_rows(Descriptions, stored)
    merged = Descriptions.merged([held, new])
    keys, known = merged.keys, np.fromiter(map(bool, stored), bool, len(stored))
    writes.put("about", fields_of(keys), pack_rows(merged))
    changed: Bools = ~known
    changed[known] = _appearance(merged)[known] != _appearance(held)
    return keys[changed]


def _appearance(about: Descriptions) -> Keys:
    return mix(mix(about.category.keys, about.title.keys), about.available.astype(np.uint64))
