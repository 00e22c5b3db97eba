"""The ingest agent: checks input records, and sends each event on to its shards or to the dead letters.

What it sends is idempotent where it lands, so repeating a batch is harmless. It stores an offset only once Kafka has
acknowledged everything before it, so it never skips one.
"""

from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from herdless.events.batches import Catalog, Choices, Ratings
from herdless.events.times import now
from herdless.sources.dead_letters import DeadLetter
from herdless.sources.order import Bases, Inbound, by_partition
from herdless.sources.reading import Reading, topic_readers
from herdless.worker.agents.categories import CategoryRegister
from herdless.worker.agents.probation import ScaleProbation
from herdless.worker.agents.routing import route
from herdless.worker.agents.schemas import SchemaLookups
from herdless.worker.consumer.rounds import Fetch, Round
from herdless.worker.context import Context
from herdless.worker.health import Health

STORE_INTERVAL = 2_000_000
"""Offsets are stored this often (µs) even when idle, in case Redis has gone back or a stale worker has written."""


class Ingest:
    name = "ingest"

    def __init__(self, context: Context, health: Health | None = None) -> None:
        self.context, self.control, connection = context, context.tables.control, context.settings.connection
        self._readers = topic_readers(connection, context.tables.scale)
        self.topics = list(self._readers)
        self._schemas = SchemaLookups(health)
        self._producer = context.producer()
        self._offsets: dict[TopicPartition, int] = {}
        self._bases: Bases = {}
        self._categories = CategoryRegister(self.control, context.settings.worker.max_categories)
        self._rating_topics = [topic for topic, reader in self._readers.items() if "ratings" in reader.kinds]
        self._probation = ScaleProbation(context, self._rating_topics, self._off_scale)
        self._stored_at = 0
        self._cut_letters = False

    def positions(self) -> dict[TopicPartition, int]:
        waiting = self._schemas.waiting
        return {place: offset for place, offset in self._offsets.items() if place.topic not in waiting}

    def reset(self) -> None:
        self._offsets = {}
        self._categories.reset()
        self._producer.close()

    async def process(self, round_: Round) -> bool:
        if self._offsets.keys() != set(round_.partitions):
            starts = await self.context.starts(self.topics)
            stored, bases = self.control.offsets_and_bases()
            self._offsets = {place: stored.get(place, starts.get(place, 0)) for place in round_.partitions}
            self._bases = {place: base for place, base in bases.items() if place in self._offsets}
            return True
        fetches = await self._readable(round_.fetches)
        offsets, bases = self._offsets | {place: fetch.stop for place, fetch in fetches.items()}, dict(self._bases)
        if offsets == self._offsets and now() < self._stored_at + STORE_INTERVAL:
            return False

        readings, letters = {}, []
        for topic, reader in self._readers.items():
            parts = {place.partition: fetch.records for place, fetch in fetches.items() if place.topic == topic}
            if any(parts.values()):
                inbound = Inbound.of(topic, parts, bases if reader.ordered else None)
                readings[topic] = reading = reader.read(inbound)
                letters += [DeadLetter.of(inbound, row, why) for row, (_, why) in reading.refused.items()]
                if topic in self._rating_topics:
                    await self._probation.check(len(inbound.records), bool(reading.off_scale))
        batches = [decoded.events for reading in readings.values() for _, decoded in reading.decoded]
        for events in batches:
            if isinstance(events, Ratings | Choices | Catalog):
                self._categories.note(events.category)
        await self._producer.send(route(self.context.tables, batches))
        await self._send_dead_letters(letters)
        self.control.store_offsets(offsets, bases)
        self._offsets, self._bases, self._stored_at = offsets, bases, now()
        for topic, reading in readings.items():
            self._count(topic, reading)
        return False

    async def _readable(self, fetches: dict[TopicPartition, Fetch]) -> dict[TopicPartition, Fetch]:
        """Those that start where we are, less the topics whose schemas the registry has yet to give."""
        positions = self.positions()
        fetches = {place: fetch for place, fetch in fetches.items() if fetch.start == positions.get(place)}
        for topic, reader in self._readers.items():
            lacking = reader.lacking([fetch.records for place, fetch in fetches.items() if place.topic == topic])
            if lacking and not await self._schemas.fetch(topic, lacking):
                fetches = {place: fetch for place, fetch in fetches.items() if place.topic != topic}
        return fetches

    async def _send_dead_letters(self, letters: list[DeadLetter]) -> None:
        """Whole, unless Kafka has refused one for its size: it would otherwise hold up its partition for ever."""
        reported = self.control.reported() if letters else {}
        if letters := [each for each in letters if each.offset >= reported.get((each.topic, each.partition), 0)]:
            cut, self._cut_letters = self._cut_letters, False
            records = [letter.as_record(cut) for letter in letters]
            try:
                await self._producer.send({(self.context.settings.connection.topic("dead-letters"), 0): records})
            except* MessageSizeTooLargeError:
                self._cut_letters = True
                raise
            self.control.count_dead_letters(len(letters))

    def _count(self, topic: str, reading: Reading) -> None:
        for source, decoded in reading.decoded:
            self.context.accepted[source.kind] += len(decoded.events)
        self.context.refused.update(kind for kind, _ in reading.refused.values())
        self.context.skipped[topic] += reading.skipped

    def _off_scale(self, topic: str, records: list[Any]) -> dict[int, float]:
        return self._readers[topic].fetch_and_read(Inbound.of(topic, by_partition(records), {})).off_scale
