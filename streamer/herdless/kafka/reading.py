"""Reading a topic as a subscriber would."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from kafka import TopicPartition

from herdless.errors import InputError, UnreachableError
from herdless.kafka import clients
from herdless.kafka.topics import Offsets, Topics
from herdless.registry.outputs import AvroAsJson
from herdless.settings.service import INPUTS, OUTPUTS, ConnectionSettings

ISOLATION_LEVELS = "read_committed", "read_uncommitted"
"""A subscriber of the second kind also gets the records of a transaction that was aborted."""
POLL_MS, STALLED_POLLS = 200, 300
"""A minute in all, which is longer than a worker's transaction can stay open."""


def read_topic(connection: ConnectionSettings, name: str, *, from_start: bool, follow: bool) -> Iterator[list[Any]]:
    """Batches of the records of a topic, given by its short or its full name."""
    topic = connection.topic(name) if name in INPUTS + OUTPUTS else name
    with Topics(connection) as topics:
        if topic not in topics.existing():
            raise InputError(f"Kafka has no topic {topic}; once a worker has run, there are {', '.join(OUTPUTS)}")
        starts, ends = topics.starts([topic]), topics.ends([topic])
    return read_between(connection, starts if from_start else ends, None if follow else ends)


def read_between(
    connection: ConnectionSettings,
    starts: Offsets,
    ends: Offsets | None,
    isolation: str = "read_committed",
    most: int = 5000,
) -> Iterator[list[Any]]:
    """Batches of at `most` so many records of one partition, up to at least the `ends` or for ever without them.

    Our outputs come as JSON.
    """
    if starts == ends:
        return
    consumer = clients.consumer(connection, isolation_level=isolation, auto_offset_reset="earliest")
    with closing(consumer), clients.explained(connection):
        partitions = [TopicPartition(*place) for place in starts]
        consumer.assign(partitions)
        for partition in partitions:
            consumer.seek(partition, starts[partition])
        reached, idle, as_json = starts, 0, AvroAsJson(connection).convert
        while ends is None or any(offset < ends.get(place, 0) for place, offset in reached.items()):
            yield from map(as_json, consumer.poll(timeout_ms=POLL_MS, max_records=most).values())
            if ends is None:
                continue
            before, reached = reached, {partition: consumer.position(partition) for partition in partitions}
            idle = idle + 1 if reached == before else 0
            if idle > STALLED_POLLS:
                raise UnreachableError(
                    f"reading {partitions[0].topic} has stalled: Kafka is down, a transaction is still open, "
                    "or the topic was made again"
                )
