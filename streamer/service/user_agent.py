"""The user agent: decides which of a user's events stand, and tells the item shards what that changes.

Deltas are sent before the commit that caused them. A repeat after a crash sends the same deltas at the same
positions, and the item shards drop them.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from herdless.models.arrays import Ints, Keys, spans
from herdless.streamer.engine.deltas import OFFSET_SHIFT, Deltas
from herdless.streamer.engine.facts import UserEvents
from herdless.streamer.engine.recent import RECENT_EVENTS
from herdless.streamer.engine.users import Changes, Users
from herdless.streamer.events.batches import Erasures
from herdless.streamer.service.context import Context
from herdless.streamer.service.outlet import Outlet, Parcels, shuffle
from herdless.streamer.service.rounds import Fetch
from herdless.streamer.service.shards import Held, ShardAgent
from herdless.streamer.service.user_publisher import UserPublisher
from herdless.streamer.tables.packing import unpack
from herdless.streamer.tables.shard import Writes
from herdless.streamer.tables.users import put_recent, put_users, unpack_recent, unpack_users

STEP_FACTS = 250_000
"""About how many facts are in memory at a time."""


@dataclass(frozen=True)
class _Step:
    deltas: Deltas
    writes: Writes
    changed: int
    facts: int


class UserAgent(ShardAgent):
    name = "users"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._outlet = Outlet(context.settings.connection)
        self._publisher = UserPublisher(context, self.in_turn)
        self._facts_per_event = 1000.0

    def reset(self) -> None:
        super().reset()
        self._outlet.close()

    async def publish(self, shards: list[Held]) -> bool:
        return await self._publisher.step(shards)

    async def apply(self, fetches: dict[Held, Fetch]) -> None:
        deployment = self.context.tables.deployment
        queues = {shard: deque(fetch.records) for shard, fetch in fetches.items() if fetch.records}
        while queues:
            steps: dict[Held, _Step] = {}
            for shard, queue in queues.items():
                if sum(step.facts for step in steps.values()) < STEP_FACTS / 2:
                    steps[shard] = self._step(shard, queue)
            deltas, parcels = Deltas.concatenate([step.deltas for step in steps.values()]), Parcels()
            shuffle(parcels, deployment.topic("items"), deployment.shards, deltas, deltas.item)
            await self._outlet.send(parcels)
            for shard, step in steps.items():
                shard.table.state.offset = queues[shard][0].offset if queues[shard] else fetches[shard].stop
                shard.table.state.changes += step.changed
                shard.table.commit(step.writes)
                shard.dirty = True
            queues = {shard: queue for shard, queue in queues.items() if queue}

    def _step(self, shard: Held, queue: deque[Any]) -> _Step:
        """Work out the effect of the first records of the queue, and take them off it."""
        offsets: list[int] = []
        batches: list[UserEvents] = []
        room = STEP_FACTS / self._facts_per_event
        while queue and room > 0:
            batch = unpack(queue[0].value, UserEvents, Erasures)
            if isinstance(batch, UserEvents):
                offsets.append(queue.popleft().offset)
                batches.append(batch)
                room -= len(batch)
            elif isinstance(batch, Erasures) and not batches:
                return self._erase(shard, batch, queue.popleft().offset)
            else:
                break
        events = UserEvents.concatenate(batches)
        keys, names, owner = events.user.distinct()
        users, changes, changed = self._load(shard, keys).absorb(events, owner, names)
        self._facts_per_event = max(1, len(users.facts) / len(events))
        sizes = np.array([len(batch) for batch in batches])
        event_position = np.repeat(np.array(offsets) << OFFSET_SHIFT, sizes) + 2 * spans(0 * sizes, sizes)
        return self._stored(shard, users, changed, changes, event_position[changes.cause // 2] + changes.cause % 2)

    def _erase(self, shard: Held, erasures: Erasures, offset: int) -> _Step:
        """One record at a time, so that the deltas' positions cannot depend on batching."""
        users, changes = self._load(shard, np.unique(erasures.key)).erase(erasures)
        return self._stored(shard, users, np.arange(len(users.keys)), changes, (offset << OFFSET_SHIFT) + changes.cause)

    def _load(self, shard: Held, keys: Keys) -> Users:
        return unpack_users(keys, shard.table.read(keys, "facts")[0])

    def _stored(self, shard: Held, users: Users, changed: Ints, changes: Changes, position: Ints) -> _Step:
        writes = Writes()
        put_users(writes, users, changed)
        writes.mark("dirty", users.keys[changed])
        if len(changes):
            recent = unpack_recent(shard.table.ask(("HGET", "state", "recent"))[0])
            put_recent(writes, recent.after(changes, -(-RECENT_EVENTS // self.context.tables.deployment.shards)))
        return _Step(Deltas.of(changes, shard.index, position), writes, len(changes), len(users.facts))
