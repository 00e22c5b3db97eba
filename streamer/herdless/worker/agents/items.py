"""The item agent: keeps each item's description, log and histogram."""

from functools import reduce

import numpy as np

from herdless.engine.facts.deltas import Deltas
from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.ordering import mix
from herdless.tables import items
from herdless.tables.packing import pack_rows, unpack, unpack_rows
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from herdless.worker.agents.sharded import ShardAgent
from herdless.worker.claims import ClaimedShard, ClaimedShards
from herdless.worker.consumer.rounds import Fetch
from herdless.worker.context import Context
from herdless.worker.publishing.scores import ItemPublisher
from herdless_models.arrays import Bools, Keys, present


class ItemAgent(ShardAgent):
    name = "items"
    gather_bytes = 32 << 20

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._publisher = ItemPublisher(context)

    async def publish(self, shards: list[ClaimedShard]) -> bool:
        return await self._publisher.step(shards)

    async def apply(self, fetches: dict[ClaimedShard, Fetch]) -> None:
        shards, writes = ClaimedShards(self.context, fetches), Writes()
        said: list[Descriptions] = []
        deltas: list[Deltas] = []
        for shard, fetch in fetches.items():
            state = shard.table.state
            batches = [unpack(record.value, Descriptions, Deltas) for record in fetch.records]
            said += [batch for batch in batches if isinstance(batch, Descriptions)]
            high_water = np.array(state.high_water or [-1] * shards.count)
            deltas += [batch.unseen(high_water) for batch in batches if isinstance(batch, Deltas)]
            state.offset, state.high_water, shard.dirty = fetch.stop, high_water.tolist(), True
        if said:
            writes.add("dirty", _describe(shards, writes, said))
        if any(map(len, deltas)):
            levels = self.context.tables.scale.levels
            writes.add("dirty", items.append(shards, writes, Deltas.concatenate(deltas), levels))
        shards.commit(writes)


def _describe(shards: Shards, writes: Writes, said: list[Descriptions]) -> Keys:
    """Merge what was said into the stored descriptions, and give the items whose directory entry that changes."""
    new = Descriptions.merged(said)
    keys = new.keys
    (stored,) = shards.read(keys, "about")
    held, known = unpack_rows(Descriptions, stored), present(stored)
    merged = Descriptions.merged([held, new])
    writes.put("about", keys, pack_rows(merged))
    changed: Bools = ~known
    changed[known] = _appearance(merged)[known] != _appearance(held)
    return keys[changed]


def _appearance(about: Descriptions) -> Keys:
    flags = (about.available + 2 * about.deleted).astype(np.uint64)
    return reduce(mix, (about.category.keys, about.title.keys, about.tags.keys, about.judged.keys, flags))
