"""Reading the input topics outside the workers' group."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from herdless.errors import HerdlessError, UnreachableError
from herdless.kafka.brokers import client_options, spare_from_hanging
from herdless.kafka.fetched_records import Allowance, allowance, install_record_reader
from herdless.settings.service import ConnectionSettings
from herdless.worker.consumer.rounds import Fetch
from herdless.worker.consumer.transport import ROUND_BYTES, ROUND_RECORDS

WAIT_MS, STALLED_SECONDS = 100, 60.0


class InputReader:
    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer = consumer

    async def fetch(self, positions: dict[TopicPartition, int]) -> dict[TopicPartition, Fetch]:
        """A round's worth from these offsets on. It waits until at least one partition has moved."""
        consumer, deadline = self._consumer, time.monotonic() + STALLED_SECONDS
        if assigning := consumer.assignment() != positions.keys():
            consumer.assign(list(positions))
        for place, offset in positions.items():
            if assigning or await consumer.position(place) != offset:
                consumer.seek(place, offset)
        while time.monotonic() < deadline:
            allowance.set(left := Allowance(ROUND_RECORDS, ROUND_BYTES, dict.fromkeys(positions, 0)))
            try:
                records = await consumer.getmany(timeout_ms=WAIT_MS)
            except OffsetOutOfRangeError:
                raise HerdlessError("inputs expired while they were being read") from None
            stops = {place: await consumer.position(place) for place in positions}
            if stops != positions:
                return {
                    place: Fetch(positions[place], stop, stop, records.get(place, []), left.sizes[place])
                    for place, stop in stops.items()
                }
        raise UnreachableError("reading the inputs has stalled")


@asynccontextmanager
async def reading_inputs(connection: ConnectionSettings) -> AsyncIterator[InputReader]:
    install_record_reader()
    consumer = AIOKafkaConsumer(
        **client_options(connection),
        enable_auto_commit=False,
        auto_offset_reset="none",
        isolation_level="read_committed",
        fetch_max_wait_ms=WAIT_MS,
        fetch_max_bytes=ROUND_BYTES,
    )
    spare_from_hanging(consumer._client)
    async with consumer:
        yield InputReader(consumer)
