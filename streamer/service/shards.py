"""What the user and item agents have in common: holding shards, and publishing from them."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Iterator
from typing import Any

import numpy as np
from aiokafka import TopicPartition

from herdless.models.arrays import Keys
from herdless.streamer.service.context import BACKLOG_BYTES, Context
from herdless.streamer.service.outlet import Outlet, Parcels
from herdless.streamer.service.rounds import Fetch, Round
from herdless.streamer.tables.control import REBUILDING
from herdless.streamer.tables.shard import Shard, Writes

CHECK_INTERVAL = 1.0
GATHER_LAG, GATHER_BYTES, GATHER_SECONDS = 100_000, 16 << 20, 5.0
NO_KEYS = np.zeros(0, np.uint64)


class Held:
    """A shard that this worker has claimed, with what it knows of it beyond the stored state."""

    def __init__(self, index: int, table: Shard, outlet: Outlet) -> None:
        self.index, self.table, self.outlet = index, table, outlet
        self.publish_from = 0
        """Another worker may have published up to this offset. Publishing from an earlier one would go back in time."""
        self.dirty = True
        """Whether the stored set of that name may have members."""
        self.gathered = Fetch(0, 0, 0, [], 0)
        """Records that have been read and not yet applied."""
        self.checked_at = time.monotonic()
        self._sweep: Iterator[tuple[Keys, list[bytes]]] | None = None
        self._sweep_version = 0

    @property
    def position(self) -> int:
        """The next offset to read."""
        return max(self.gathered.stop, self.table.state.offset)

    async def publish(self, parcels: Parcels, before: Writes, after: Writes, remaining: int | None) -> None:
        """Send records whose version is `table.state.version`. `remaining` is what `after` leaves in the dirty set."""
        if parcels:
            # Storing the version first means that no successor uses a lower one, whatever its clock says.
            self.table.commit(before)
            await self.outlet.send(parcels)
        if remaining == 0:
            self.dirty, self.table.state.published = False, self.table.state.offset
        self.table.commit(after)

    def next_page(self, table: str, size: int, version: int) -> tuple[Keys, list[bytes]] | None:
        """The next entries of a pass over a table, or None once the pass is over and the shard marked as swept.

        A pass goes on through newer fits, so that a large table is never starved by frequent ones.
        """
        if self._sweep is None:
            self._sweep, self._sweep_version = self.table.scan(table, size), version
        page = next(self._sweep, None)
        if page is None:
            self._sweep, self.table.state.swept = None, self._sweep_version
            self.table.commit()
        return page


class ShardAgent(ABC):
    name: str
    """`users` or `items`."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.topic = context.tables.deployment.topic(self.name)
        self.topics = [self.topic]
        self.held: dict[int, Held] = {}
        self._opening: dict[int, Held] = {}
        self._turn = 0
        self._applied_at = 0.0

    @abstractmethod
    async def apply(self, fetches: dict[Held, Fetch]) -> None:
        """Store the effect of these records together with the offset after them."""

    @abstractmethod
    async def publish(self, shards: list[Held]) -> bool:
        """Do a bounded amount of publishing, and say whether more can be done at once."""

    def positions(self) -> dict[TopicPartition, int]:
        return {TopicPartition(self.topic, index): shard.position for index, shard in self.held.items()}

    def reset(self) -> None:
        for shard in *self.held.values(), *self._opening.values():
            shard.outlet.close()
        self.held, self._opening = {}, {}

    async def process(self, round_: Round) -> bool:
        wanted = {place.partition for place in round_.partitions}
        for index in self.held.keys() - wanted:
            self.held.pop(index).outlet.close()
        if new := wanted - self.held.keys():
            await self._open(new)
            return True

        for place, fetch in round_.fetches.items():
            # A fetch made before a shard was opened again may start elsewhere. The next one will seek.
            if fetch.start == (shard := self.held[place.partition]).position:
                shard.gathered.extend(fetch)
        await self._apply_gathered()
        for shard in self.held.values():
            if time.monotonic() - shard.checked_at > CHECK_INTERVAL:
                # An idle shard would otherwise never learn that Redis has gone back.
                shard.table.ask()
                shard.checked_at = time.monotonic()
        if REBUILDING in self.context.flags:
            return False
        return await self.publish([s for s in self.held.values() if s.table.state.offset >= s.publish_from])

    def in_turn(self, shards: list[Held]) -> Held:
        """One of these shards, and another next time."""
        shard = min(shards, key=lambda shard: (shard.index <= self._turn, shard.index))
        self._turn = shard.index
        return shard

    async def _apply_gathered(self) -> None:
        """At once, except in a long backlog, where larger batches load and store each user or item less often."""
        load, size = self.context.load, sum(shard.gathered.size for shard in self.held.values())
        if load.lag > GATHER_LAG and size < GATHER_BYTES and time.monotonic() - self._applied_at < GATHER_SECONDS:
            return
        load.backlog |= size > BACKLOG_BYTES
        fetches = {shard: shard.gathered for shard in self.held.values() if shard.position > shard.table.state.offset}
        for shard in fetches:
            shard.gathered = Fetch(0, 0, 0, [], 0)
        await self.apply(fetches)
        self._applied_at = time.monotonic()

    async def _open(self, indices: set[int]) -> None:
        tables, connection = self.context.tables, self.context.settings.connection
        for index in indices:
            table = tables.deployment.shard(tables.client, self.name, index)
            self._opening[index] = Held(index, table, Outlet(connection, f"{connection.prefix}.{table.name}"))
        # In this order: once earlier publishers are fenced, all that they published lies before the topic's end.
        await together(shard.outlet.start() for shard in self._opening.values())
        ends = await self.context.ends(self.topics)
        for index, shard in self._opening.items():
            shard.table.claim()
            shard.publish_from = ends[self.topic, index]
        self.held, self._opening = self.held | self._opening, {}


async def together(steps: Iterable[Awaitable[Any]]) -> None:
    """Run steps at once. If one fails the others are cancelled, so none outlives a reset."""
    async with asyncio.TaskGroup() as tasks:
        for step in steps:
            tasks.create_task(step)  # type: ignore[arg-type]
