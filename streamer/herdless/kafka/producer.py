"""Sending whole batches to Kafka, and knowing that they arrived."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import ProducerFenced

from herdless.engine.ordering import split
from herdless.events.batches import Columns
from herdless.kafka.brokers import client_options, spare_from_hanging
from herdless.registry.outputs import avro_writer
from herdless.settings.service import ConnectionSettings
from herdless.tables.packing import pack_parts
from herdless_models.arrays import Ints, Keys

BATCH_BYTES = 900_000
"""Under the broker's default limit of 1 MB."""
PACKED_ROWS = 8192
TIMEOUT = 20.0

Record = tuple[bytes | None, bytes | None, list[tuple[str, bytes]] | None]
"""Key, value and headers."""
Outgoing = dict[tuple[str, int], list[Record]]
"""Records by topic and partition."""

_closing: set[asyncio.Task[None]] = set()


class BatchProducer:
    """An idempotent producer. With a transactional id, starting it fences every earlier one that has the same id.

    After an error it must be closed. A later send starts a new producer, unless that would fence a successor.
    """

    def __init__(self, connection: ConnectionSettings, transactional_id: str | None = None) -> None:
        self._connection, self._transactional_id = connection, transactional_id
        self._producer: AIOKafkaProducer | None = None
        self._spent = False

    async def start(self) -> AIOKafkaProducer:
        if self._spent:
            raise ProducerFenced()
        if self._producer is None:
            self._producer = AIOKafkaProducer(
                **client_options(self._connection),
                enable_idempotence=True,
                transactional_id=self._transactional_id,
                transaction_timeout_ms=30_000,
                request_timeout_ms=round(TIMEOUT * 1000),
                retry_backoff_ms=50,
                max_batch_size=BATCH_BYTES,
            )
            spare_from_hanging(self._producer.client)
            await asyncio.wait_for(self._producer.start(), TIMEOUT)
        return self._producer

    async def fence(self) -> None:
        """Only keep out the earlier producers that have this transactional id."""
        try:
            await self.start()
        finally:
            await self.close()

    async def send(self, outgoing: Outgoing) -> None:
        """Return once Kafka has acknowledged every record, as one transaction if there is a transactional id."""
        if not outgoing:
            return
        producer = await self.start()
        if self._connection.output_format == "avro":
            outgoing = {place: await self._as_avro(place[0], records) for place, records in outgoing.items()}
        async with asyncio.timeout(TIMEOUT):
            for topic, partition in outgoing:
                while partition not in await producer.partitions_for(topic):
                    # It has been added since the producer last asked.
                    await asyncio.gather(producer.client.force_metadata_update(), asyncio.sleep(0.05))
            if self._transactional_id:
                await producer.begin_transaction()
            async with asyncio.TaskGroup() as tasks:
                for place, records in outgoing.items():
                    tasks.create_task(_send_in_order(producer, *place, records))
            if self._transactional_id:
                await producer.commit_transaction()

    async def _as_avro(self, topic: str, records: list[Record]) -> list[Record]:
        """Publishers write JSON, whatever the format. Other topics than the outputs are left as they are."""
        if (writer := await avro_writer(self._connection, topic)) is None:
            return records
        return [(key, value and writer.from_json(value), headers) for key, value, headers in records]

    async def touch(self, places: list[tuple[str, int]]) -> None:
        """Commit a transaction without records, for which Kafka writes a marker to each of these partitions."""
        producer = await self.start()
        async with asyncio.timeout(TIMEOUT), producer.transaction():
            for place in places:
                producer._txn_manager.maybe_add_partition_to_txn(TopicPartition(*place))

    def close(self) -> asyncio.Task[None]:
        """Abandon whatever has not been acknowledged. There is no need to wait for the result."""
        task = asyncio.create_task(_abandon(self._producer))
        _closing.add(task)
        task.add_done_callback(_closing.discard)
        self._producer, self._spent = None, self._transactional_id is not None
        return task


async def _send_in_order(producer: AIOKafkaProducer, topic: str, partition: int, records: Iterable[Record]) -> None:
    # One batch in flight: a reader's high-water mark is safe only if no record can overtake a lost one.
    batch = producer.create_batch()
    for key, value, headers in records:
        if batch.append(timestamp=None, key=key, value=value, headers=headers) is None:
            await (await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
            batch.append(timestamp=None, key=key, value=value, headers=headers)
    await (await producer.send_batch(batch, topic, partition=partition))


async def _abandon(producer: AIOKafkaProducer | None) -> None:
    if producer is None:
        return
    # stop() first waits for unsent batches, which would be for ever if Kafka is down.
    for step in producer._sender.close, producer.client.close, producer.stop:
        with suppress(Exception):
            await asyncio.wait_for(step(), 1)


def shuffle(outgoing: Outgoing, topic: str, shards: int, batch: Columns, keys: Keys) -> None:
    """Add a batch's rows to `outgoing` as packed records, each row for the shard of its key and in its order."""
    pieces = [
        (shard, rows[first : first + PACKED_ROWS])
        for shard, rows in split(keys, shards)
        for first in range(0, len(rows), PACKED_ROWS)
    ]
    for (shard, rows), value in zip(pieces, pack_parts(batch, [rows for _, rows in pieces]), strict=True):
        outgoing.setdefault((topic, shard), []).extend(_fitting(batch, rows, value))


def _fitting(batch: Columns, rows: Ints, value: bytes) -> list[Record]:
    """`value` is these rows, packed."""
    if len(value) <= BATCH_BYTES:
        return [(None, value, None)]
    halves = np.array_split(rows, 2)
    return [record for half in zip(halves, pack_parts(batch, halves), strict=True) for record in _fitting(batch, *half)]
