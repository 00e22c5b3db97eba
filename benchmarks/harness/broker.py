"""Filling and reading the private Kafka's topics, a batch at a time."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from operator import attrgetter
from typing import Any
from zlib import crc32

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from benchmarks.harness.workload import Events, encode
from herdless.kafka import clients
from herdless.kafka.producer import BatchProducer, Outgoing
from herdless.kafka.topics import Offsets, Topics
from herdless.settings.service import ConnectionSettings
from herdless.stack.kafka import KafkaServer

PARTITIONS = 8
BATCH_RECORDS = 500
KINDS = ("ratings", "choices")

# It warns of every retry, and a new topic always takes a few.
logging.getLogger("aiokafka").setLevel(logging.ERROR)


class Broker:
    def __init__(self, server: KafkaServer) -> None:
        self.pid, self.address, self.java = server.pid, server.address, server.java
        self._connection = ConnectionSettings(kafka=server.address)

    def create_inputs(self, source: str) -> None:
        """The topics SOURCE.ratings and SOURCE.choices."""
        names = [f"{source}.{kind}" for kind in KINDS]
        with closing(clients.admin(self._connection)) as admin:
            admin.create_topics({name: {"num_partitions": PARTITIONS} for name in names})
            admin.wait_for_topics(names)

    def produce(self, source: str, events: Events) -> None:
        """With no keys: whole batches go to the partitions in turn, as from a producer with default settings."""

        async def send() -> None:
            async with self.producer() as producer:
                sent = [
                    await send_batch(producer, f"{source}.{kind}", turn, values[first : first + BATCH_RECORDS])
                    for kind, values in encode(events).items()
                    for turn, first in enumerate(range(0, len(values), BATCH_RECORDS))
                ]
                await asyncio.gather(*sent)

        asyncio.run(send())

    def produce_records(self, topic: str, records: list[tuple[bytes | None, bytes]]) -> None:
        """Keys and values. Equal keys share a partition, and records without one go to the partitions in turn."""
        outgoing = Outgoing()
        for number, (key, value) in enumerate(records):
            partition = (crc32(key) if key else number // BATCH_RECORDS) % PARTITIONS
            outgoing.setdefault((topic, partition), []).append((key, value, None))

        async def send() -> None:
            producer = BatchProducer(self._connection)
            for place, own in outgoing.items():
                for first in range(0, len(own), 20 * BATCH_RECORDS):
                    await producer.send({place: own[first : first + 20 * BATCH_RECORDS]})
            await producer.close()

        asyncio.run(send())

    def producer(self) -> AIOKafkaProducer:
        return AIOKafkaProducer(bootstrap_servers=self.address, max_batch_size=1 << 19)

    @asynccontextmanager
    async def subscriber(self, offsets: Offsets) -> AsyncIterator[AIOKafkaConsumer]:
        options = {"isolation_level": "read_committed", "fetch_max_wait_ms": 50}
        async with AIOKafkaConsumer(bootstrap_servers=self.address, **options) as consumer:
            consumer.assign([TopicPartition(*place) for place in offsets])
            for place, offset in offsets.items():
                consumer.seek(TopicPartition(*place), offset)
            yield consumer

    def read(self, topic: str, *fields: str) -> list[tuple[Any, ...]]:
        """Two or more fields of each committed record."""
        ends, rows = self.ends(topic), []

        async def fetch() -> None:
            async with self.subscriber(dict.fromkeys(ends, 0)) as consumer:
                for place, end in ends.items():
                    while await consumer.position(partition := TopicPartition(*place)) < end:
                        batches = await consumer.getmany(partition, timeout_ms=100)
                        rows.extend(map(attrgetter(*fields), batches.get(partition, [])))

        asyncio.run(fetch())
        return rows

    def ends(self, topic: str) -> Offsets:
        with Topics(self._connection) as topics:
            return topics.ends([topic])

    def topics(self, *words: str) -> list[str]:
        """Those whose names contain all of these words."""
        with Topics(self._connection) as topics:
            return [name for name in topics.existing() if all(word in name for word in words)]

    def delete(self, word: str) -> None:
        with Topics(self._connection) as topics:
            topics.delete(self.topics(word))


async def send_batch(producer: AIOKafkaProducer, topic: str, turn: int, values: Iterable[bytes]) -> asyncio.Future[Any]:
    batch = producer.create_batch()
    for value in values:
        batch.append(key=None, value=value, timestamp=None)
    return await producer.send_batch(batch, topic, partition=turn % PARTITIONS)
