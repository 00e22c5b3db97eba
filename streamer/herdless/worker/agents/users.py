"""The user agent: decides which of a user's events stand, and tells the item shards what that changes.

Deltas are sent before the commit that caused them. A repeat after a crash sends the same deltas at the same
positions, and the item shards drop them.
"""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from herdless.engine.facts.deltas import OFFSET_SHIFT, Deltas
from herdless.engine.facts.replay import STEPS
from herdless.engine.facts.rules import Facts, UserEvents
from herdless.engine.facts.users import Changes
from herdless.events.batches import Erasures
from herdless.events.texts import Texts
from herdless.kafka.producer import Outgoing, shuffle
from herdless.tables import histories, recent
from herdless.tables.packing import unpack
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from herdless.worker.agents.sharded import ShardAgent
from herdless.worker.claims import ClaimedShard, ClaimedShards
from herdless.worker.consumer.rounds import Fetch
from herdless.worker.context import Context
from herdless.worker.publishing.recommendations import UserPublisher
from herdless_models.arrays import Ints, Keys, ranks

STEP_FACTS, SLICE_FACTS = 280_000, 25_000
"""About how many facts are written in one step, and unpacked at a time."""


class UserAgent(ShardAgent):
    name = "users"
    gather_bytes = 64 << 20
    publishes_later = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._producer = context.producer()
        self._publisher = UserPublisher(context)
        self._facts_per_event = self._facts_per_user = 200.0

    def reset(self) -> None:
        super().reset()
        self._producer.close()

    async def publish(self, shards: list[ClaimedShard]) -> bool:
        return await self._publisher.step(shards)

    async def apply(self, fetches: dict[ClaimedShard, Fetch]) -> None:
        queue = deque((shard, record) for shard, fetch in fetches.items() for record in fetch.records)
        while queue:
            shards, changes = self._step(writes := Writes(), queue)
            await self._pass_on(shards, writes, changes)
            for shard in shards.claimed.values():
                unfinished = queue and queue[0][0] is shard
                shard.table.state.offset, shard.dirty = queue[0][1].offset if unfinished else fetches[shard].stop, True
            shards.commit(writes)

    def _step(self, writes: Writes, queue: deque[tuple[ClaimedShard, Any]]) -> tuple[ClaimedShards, Changes]:
        """Take records off the queue, and give their shards and effect. Each change's `cause` is its position."""
        held: list[ClaimedShard] = []
        offsets: list[int] = []
        batches: list[UserEvents] = []
        room = STEP_FACTS / self._facts_per_event
        while queue and room > 0:
            shard, record = queue[0]
            batch = unpack(record.value, UserEvents, Erasures)
            if isinstance(batch, UserEvents):
                queue.popleft()
                held.append(shard)
                offsets.append(record.offset)
                batches.append(batch)
                room -= len(batch)
            elif isinstance(batch, Erasures) and not batches:
                queue.popleft()
                shards = ClaimedShards(self.context, [shard])
                return shards, self._erase(shards, writes, batch, record.offset)
            else:
                break
        sizes = np.array([len(batch) for batch in batches])
        position = np.repeat(np.array(offsets) << OFFSET_SHIFT, sizes) + STEPS * ranks(sizes)
        shards, events = ClaimedShards(self.context, held), UserEvents.concatenate(batches)
        batches.clear()
        keys, names, owner = events.users()
        events = replace(events, user=Texts(owner, names))
        return shards, self._absorb(shards, writes, keys, events, position)

    def _absorb(self, shards: Shards, writes: Writes, keys: Keys, events: UserEvents, position: Ints) -> Changes:
        """Some users at a time, as their unpacked facts take far more memory than the packed result.

        `keys` are sorted, and are those of the values of `events.user`.
        """
        names, owner = events.user.values, events.user.codes
        parts, first, facts = [], 0, 0
        while first < len(keys):
            stop = first + max(1, int(SLICE_FACTS / self._facts_per_user))
            rows = np.flatnonzero((owner >= first) & (owner < stop))
            some, own = events.take(rows), owner[rows] - first
            users, changes = histories.absorb(shards, writes, keys[first:stop], some, own, names[first:stop])
            self.context.tables.reviews.forget(users, Facts(own, some.identity, some.item, some.stamp, some.details))
            parts.append(replace(changes, cause=position[rows[changes.cause // STEPS]] + changes.cause % STEPS))
            self._facts_per_user = max(1, len(users.facts) / len(users.keys))
            first, facts = stop, facts + len(users.facts)
        self._facts_per_event = max(1, facts / len(events))
        changes, parts = Changes.concatenate(parts), []
        return changes.take(np.argsort(changes.cause))

    async def _pass_on(self, shards: Shards, writes: Writes, changes: Changes) -> None:
        """Note the changes among each shard's recent events, and send the item shards their deltas."""
        if not len(changes):
            return
        news, outgoing = changes.news(), Outgoing()
        recent.note(shards, writes, news)
        for shard, rows in shards.split(news.user):
            shard.state.changes += len(rows)
        deltas = Deltas.of(changes, shards.count)
        shuffle(outgoing, self.context.tables.deployment.topic("items"), shards.count, deltas, deltas.item)
        del deltas, news
        await self._producer.send(outgoing)

    def _erase(self, shards: Shards, writes: Writes, erasures: Erasures, offset: int) -> Changes:
        """One record at a time, so that the deltas' positions cannot depend on batching."""
        self.context.erase_elsewhere(erasures)
        before, users, changes = histories.erase(shards, writes, erasures)
        self.context.tables.reviews.forget(users, before.facts)
        return replace(changes, cause=(offset << OFFSET_SHIFT) + changes.cause)
