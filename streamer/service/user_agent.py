"""The user agent: decides which of a user's events stand, and tells the item shards what that changes.

Deltas are sent before the commit that caused them. A repeat after a crash sends the same deltas at the same
positions, and the item shards drop them.
"""

from collections import deque
from dataclasses import dataclass, replace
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

STEP_FACTS, SLICE_FACTS = 400_000, 25_000
"""About how many facts are written in one step, and unpacked at a time."""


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
        self._facts_per_event = self._facts_per_user = 200.0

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
                if sum(step.facts for step in steps.values()) < SLICE_FACTS:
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
        sizes = np.array([len(batch) for batch in batches])
        position = np.repeat(np.array(offsets) << OFFSET_SHIFT, sizes) + 2 * spans(0 * sizes, sizes)
        return self._absorb(shard, UserEvents.concatenate(batches), position)

    def _absorb(self, shard: Held, events: UserEvents, position: Ints) -> _Step:
        """Some users at a time, as their unpacked facts take far more memory than the packed result."""
        keys, names, owner = events.user.distinct()
        writes, parts, first, facts = Writes(), [], 0, 0
        while first < len(keys):
            stop = first + max(1, int(SLICE_FACTS / self._facts_per_user))
            rows, held = np.flatnonzero((owner >= first) & (owner < stop)), _load(shard, keys[first:stop])
            users, changes, changed = held.absorb(events.take(rows), owner[rows] - first, names[first:stop])
            _store(writes, users, changed)
            parts.append(replace(changes, cause=position[rows[changes.cause // 2]] + changes.cause % 2))
            self._facts_per_user = max(1, len(users.facts) / len(users.keys))
            first, facts = stop, facts + len(users.facts)
        self._facts_per_event = max(1, facts / len(events))
        changes = Changes.concatenate(parts)
        return self._finish(shard, writes, changes.take(np.argsort(changes.cause)), facts)

    def _erase(self, shard: Held, erasures: Erasures, offset: int) -> _Step:
        """One record at a time, so that the deltas' positions cannot depend on batching."""
        users, changes = _load(shard, np.unique(erasures.key)).erase(erasures)
        _store(writes := Writes(), users, np.arange(len(users.keys)))
        return self._finish(
            shard, writes, replace(changes, cause=(offset << OFFSET_SHIFT) + changes.cause), len(changes)
        )

    def _finish(self, shard: Held, writes: Writes, changes: Changes, facts: int) -> _Step:
        """Each change's `cause` is by now its position."""
        if len(changes):
            recent = unpack_recent(shard.table.ask(("HGET", "state", "recent"))[0])
            put_recent(writes, recent.after(changes, -(-RECENT_EVENTS // self.context.tables.deployment.shards)))
        return _Step(Deltas.of(changes, shard.index), writes, len(changes), facts)


def _load(shard: Held, keys: Keys) -> Users:
    return unpack_users(keys, shard.table.read(keys, "facts")[0])


def _store(writes: Writes, users: Users, rows: Ints) -> None:
    put_users(writes, users, rows)
    writes.mark("dirty", users.keys[rows])
