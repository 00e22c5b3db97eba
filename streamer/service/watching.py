"""Reading a topic as a subscriber would."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from kafka import TopicPartition

from herdless.streamer.errors import InputError
from herdless.streamer.service import clients
from herdless.streamer.service.topics import Topics
from herdless.streamer.settings.service import INPUTS, OUTPUTS, ConnectionSettings


def read_topic(
    connection: ConnectionSettings, name: str, *, from_start: bool, follow: bool, outwait_transactions: bool = False
) -> Iterator[list[Any]]:
    """Batches of the records of a topic, given by its short or its full name.

    An unfinished transaction hides all the records behind it. The reading ends before it, unless told to outwait it.
    """
    topic = connection.topic(name) if name in INPUTS + OUTPUTS else name
    with Topics(connection) as topics:
        if topic not in topics.existing():
            raise InputError(f"Kafka has no topic {topic}; once a worker has run, there are {', '.join(OUTPUTS)}")
        starts, ends = topics.starts([topic]), (topics.written if outwait_transactions else topics.ends)([topic])
    with closing(clients.consumer(connection)) as consumer, clients.explained(connection):
        partitions = [TopicPartition(*place) for place in ends]
        consumer.assign(partitions)
        for partition in partitions:
            consumer.seek(partition, (starts if from_start else ends)[partition])
        while follow or any(consumer.position(partition) < ends[partition] for partition in partitions):
            yield from consumer.poll(timeout_ms=200, max_records=5000).values()
