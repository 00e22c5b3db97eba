"""The shards that a worker has claimed, and publishing from them."""

import asyncio
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

from herdless.events.times import next_version
from herdless.kafka.partitioning import by_partition
from herdless.kafka.producer import BatchProducer, Outgoing, Record
from herdless.tables.shard import LostTableError, Shard, Shards, State
from herdless.tables.writes import Writes
from herdless.worker.consumer.rounds import Fetch
from herdless.worker.context import Context
from herdless_models.arrays import Keys, pick

COUNTING_TABLES = ("facts", "pages", "heads", "log")
"""Those that would be wrong if a shard applied its records to them a second time."""


class ClaimedShard:
    """A claimed shard, with what this worker knows of it beyond the stored state."""

    def __init__(self, table: Shard, producer: BatchProducer) -> None:
        self.index, self.table, self.producer = table.index, table, producer
        self.publish_from = 0
        """Another worker may have published up to this offset. Publishing from an earlier one would go back in time."""
        self.inherited_fit = 0
        """The newest fit at the claim. Redis may have gone back, so what it says was published by then is in doubt."""
        self.dirty = True
        """Whether the stored set of that name may have members."""
        self.gathered = Fetch(0, 0, 0, [], 0)
        """Records that have been read and not yet applied."""
        self.sweep: tuple[int, Iterator[tuple[Keys, list[bytes]]]] | None = None
        """A pass over a table that is under way: the fit that it began with, and its further pages."""

    @property
    def position(self) -> int:
        """The next offset to read."""
        return max(self.gathered.stop, self.table.state.offset)


class Turns:
    """Each kind of work needs its own, or one kind could make another skip the same shards every time."""

    def __init__(self) -> None:
        self._last = 0

    def next(self, shards: list[ClaimedShard]) -> ClaimedShard:
        """One of these shards, and another next time."""
        shard = min(shards, key=lambda shard: (shard.index <= self._last, shard.index))
        self._last = shard.index
        return shard


class ClaimedShards(Shards):
    """Claimed shards of one side that take a step together, which costs little more than a step of one."""

    guarded = True

    def __init__(self, context: Context, claimed: Iterable[ClaimedShard]) -> None:
        self.context, self.claimed = context, {shard.index: shard for shard in claimed}
        tables = context.tables
        super().__init__(tables.client, [shard.table for shard in self.claimed.values()], tables.deployment.shards)

    def claim(self) -> None:
        super().claim()
        # A shard's state names its tables. Had Redis evicted the state, the shard would count all its events again.
        fresh = [shard for shard in self if not shard.filled and shard.state == State()]
        found = self.ask((b"EXISTS", *map(shard.key, COUNTING_TABLES)) for shard in fresh)
        for shard in compress(fresh, found):
            raise LostTableError(shard)

    def next_version(self) -> int:
        """For the records of the next `send`."""
        version = next_version(max(shard.state.version for shard in self))
        for shard in self:
            shard.state.version = version
        return version

    async def send(self, outputs: Mapping[str, tuple[Keys, list[Record]]], before: Writes) -> None:
        """Send each output's records, which belong to these keys.

        It commits first, so whatever tells others of these records must enter the shards' `state` only afterwards.
        """
        outgoing: dict[BatchProducer, Outgoing] = {}
        for name, (keys, records) in outputs.items():
            own: dict[BatchProducer, list[Record]] = {}
            for shard, rows in self.split(keys):
                own.setdefault(self.claimed[shard.index].producer, []).extend(pick(records, rows))
            topic, partitions = self.context.settings.connection.topic(name), self.context.placement.partitions(name)
            for producer, some in own.items():
                outgoing.setdefault(producer, {}).update(by_partition(topic, partitions, some))
        if outgoing:
            # Storing the version first means that no successor uses a lower one, whatever its clock says.
            self.commit(before)
            await together(producer.send(own) for producer, own in outgoing.items())
        self.context.published.update({name: len(records) for name, (_, records) in outputs.items()})

    def drain(self, writes: Writes, waiting: Sequence[int], sent: Keys) -> None:
        """Take these keys out of dirty sets that have so many `waiting`."""
        writes.remove("dirty", sent)
        taken = {shard: len(rows) for shard, rows in self.split(sent)}
        for shard, size in zip(self, waiting, strict=True):
            if taken.get(shard, 0) == size:
                self.claimed[shard.index].dirty, shard.state.published = False, shard.state.offset

    def next_page(self, table: str, size: int, version: int) -> tuple[Keys, list[bytes]] | None:
        """The next entries of a pass over one shard's table, or None once it is over and the shard marked as swept.

        A pass goes on through newer fits, so that a large table is never starved by frequent ones.
        """
        (shard,) = self.claimed.values()
        began_with, pages = shard.sweep = shard.sweep or (version, self.scan(table, size))
        page = next(pages, None)
        if page is None:
            shard.sweep, shard.table.state.swept = None, began_with
            self.commit()
        return page


async def together(steps: Iterable[Awaitable[Any]]) -> None:
    """Run steps at once. If one fails the others are cancelled, so none outlives a reset."""
    async with asyncio.TaskGroup() as tasks:
        for step in steps:
            tasks.create_task(step)  # type: ignore[arg-type]
