"""Reading a topic as a subscriber would."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import msgspec
from kafka import TopicPartition

from herdless.streamer.errors import InputError
from herdless.streamer.service import clients
from herdless.streamer.service.topics import Topics
from herdless.streamer.settings.service import INPUTS, OUTPUTS, ConnectionSettings


def read_topic(connection: ConnectionSettings, name: str, *, from_start: bool, follow: bool) -> Iterator[list[Any]]:
    """Batches of the records of a topic, given by its short or its full name."""
    topic = connection.topic(name) if name in INPUTS + OUTPUTS else name
    with Topics(connection) as topics:
        if topic not in topics.existing():
            raise InputError(f"Kafka has no topic {topic}; once a worker has run, there are {', '.join(OUTPUTS)}")
        starts, ends = topics.starts([topic]), topics.ends([topic])
    with closing(clients.consumer(connection)) as consumer, clients.explained(connection):
        partitions = [TopicPartition(*place) for place in ends]
        consumer.assign(partitions)
        for partition in partitions:
            consumer.seek(partition, (starts if from_start else ends)[partition])
        while follow or any(consumer.position(partition) < ends[partition] for partition in partitions):
            yield from consumer.poll(timeout_ms=200, max_records=5000).values()


def json_line(record: Any) -> bytes:
    """A record as it is. A tombstone or a dead letter is described, as neither need be JSON."""
    headers = {name: _text(value) for name, value in record.headers}
    if "reason" in headers:
        return msgspec.json.encode(headers | {"key": _text(record.key), "value": _text(record.value)}) + b"\n"
    line: bytes = record.value or msgspec.json.encode({"key": _text(record.key), "deleted": True})
    return line + b"\n"


def _text(value: bytes | None) -> str | None:
    return None if value is None else value.decode(errors="backslashreplace")
