"""What the user and item agents have in common: taking up shards, and gathering their records."""

import time
from abc import ABC, abstractmethod

from aiokafka import TopicPartition

from herdless.kafka.producer import BatchProducer
from herdless.tables.control import REBUILDING
from herdless.worker.claims import ClaimedShard, ClaimedShards, together
from herdless.worker.consumer.rounds import Fetch, Round
from herdless.worker.context import BACKLOG_BYTES, Context
from herdless.worker.publishing.resending import Resender

CHECK_INTERVAL = 1.0
GATHER_LAG, GATHER_SECONDS = 100_000, 10.0
STEP_BYTES = 1 << 20
"""Shards apply their records together up to about this much."""


class ShardAgent(ABC):
    name: str
    """`users` or `items`."""
    gather_bytes: int
    publishes_later = False
    """Whether it leaves publishing for a turn without records, so that the next agent is not kept waiting."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.topic = context.tables.deployment.topic(self.name)
        self.topics = [self.topic]
        self.claimed: dict[int, ClaimedShard] = {}
        self._producers: list[BatchProducer] = []
        self._resender = Resender(context, self.name)
        self._applied_at = self._checked_at = 0.0

    @abstractmethod
    async def apply(self, fetches: dict[ClaimedShard, Fetch]) -> None:
        """Store the effect of these records together with the offset after them."""

    @abstractmethod
    async def publish(self, shards: list[ClaimedShard]) -> bool:
        """Do a bounded amount of publishing, and say whether more can be done at once."""

    def positions(self) -> dict[TopicPartition, int]:
        return {TopicPartition(self.topic, index): shard.position for index, shard in self.claimed.items()}

    def reset(self) -> None:
        for producer in self._producers:
            producer.close()
        self.claimed, self._producers = {}, []

    async def process(self, round_: Round) -> bool:
        if (wanted := {place.partition for place in round_.partitions}) != self.claimed.keys():
            self.reset()
            await self._open(wanted)
            return True

        for place, fetch in round_.fetches.items():
            # A fetch made before a shard was opened again may start elsewhere. The next one will seek.
            if fetch.start == (shard := self.claimed[place.partition]).position:
                shard.gathered.extend(fetch)
        await self._apply_gathered()
        if time.monotonic() - self._checked_at > CHECK_INTERVAL:
            # An idle shard would otherwise never learn that Redis has gone back.
            ClaimedShards(self.context, self.claimed.values()).ask()
            self._checked_at = time.monotonic()
        if REBUILDING in self.context.flags or not self.context.placement.layout:
            return False
        if self.publishes_later and any(fetch.records for fetch in round_.fetches.values()):
            return True
        current = [shard for shard in self.claimed.values() if shard.table.state.offset >= shard.publish_from]
        return await self.publish(current) | await self._resender.step(current)

    async def _apply_gathered(self) -> None:
        """At once, except in a long backlog, where larger batches load and store each user or item less often."""
        load, size = self.context.load, sum(shard.gathered.size for shard in self.claimed.values())
        waited = time.monotonic() - self._applied_at
        if load.lag > GATHER_LAG and size < self.gather_bytes and waited < GATHER_SECONDS:
            return
        load.backlog |= size > BACKLOG_BYTES
        waiting = [shard for shard in self.claimed.values() if shard.position > shard.table.state.offset]
        while waiting:
            fetches: dict[ClaimedShard, Fetch] = {}
            room = STEP_BYTES
            while waiting and room > 0:
                shard = waiting.pop()
                room -= shard.gathered.size
                fetches[shard], shard.gathered = shard.gathered, Fetch(0, 0, 0, [], 0)
            await self.apply(fetches)
        self._applied_at = time.monotonic()

    async def _open(self, indices: set[int]) -> None:
        """Fence every transactional id under which another worker may have published for one of these shards.

        No worker that rightly has other shards uses any of them, as an id is used only by one that has all its shards.
        """
        deployment = self.context.tables.deployment
        covered = {name: shards for name, shards in deployment.publishers(self.name).items() if shards & indices}
        self._producers = [self.context.producer(name) for name in covered]
        opening: dict[int, ClaimedShard] = {}
        for producer, shards in zip(self._producers, covered.values(), strict=True):
            for index in shards if shards <= indices - opening.keys() else ():
                opening[index] = ClaimedShard(deployment.shard(self.name, index), producer)
        used = {shard.producer for shard in opening.values()}
        # Ours first: of two workers that claim a shard at once, at least one is then fenced by the other.
        await together(producer.start() for producer in used)
        await together(producer.fence() for producer in set(self._producers) - used)
        # Once earlier publishers are fenced, all that they published lies before the topic's end.
        ends = await self.context.ends(self.topics)
        ClaimedShards(self.context, opening.values()).claim()
        fit = self.context.tables.fits.latest()
        for index, shard in opening.items():
            shard.publish_from, shard.inherited_fit = ends[self.topic, index], fit.version
        self.claimed = opening
