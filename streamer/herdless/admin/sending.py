"""Producing events to the input topics."""

import gc
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from kafka import KafkaProducer

from herdless.events.batches import WITHDRAWN, Catalog, Events, Ratings, kind_of
from herdless.events.encoding import encode
from herdless.events.times import is_timed, now
from herdless.kafka import clients
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings

SLICE = 10_000


def send_events(
    connection: ConnectionSettings,
    events: Events,
    scale: Scale,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """Return once Kafka has every event. `advance` hears how many each slice had."""
    topic = connection.topic(kind_of(events))
    with closing(clients.producer(connection)) as producer, clients.explained(connection):
        partitions = sorted(producer.partitions_for(topic))
        for number, first in enumerate(range(0, len(events), SLICE)):
            values = encode(events.take(slice(first, first + SLICE)), scale, connection.fields)
            with _no_collections():
                _deliver(producer, topic, partitions[number % len(partitions)], values)
            advance(len(values))


def _deliver(producer: KafkaProducer, topic: str, partition: int, values: list[bytes]) -> None:
    sent = [producer.send(topic, value, partition=partition) for value in values]
    producer.flush()
    for future in sent:
        future.get()


@contextmanager
def _no_collections() -> Iterator[None]:
    """Each record in flight is several objects, which the garbage collector would go over again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def dated_by_file(events: Events, file: Path) -> Events:
    """Give a catalogue or a list of withdrawals that has no times the time at which its file was last changed.

    Such a file amends what the service holds, and with the stamps of 1970 it would lose to all of that.
    """
    amends = isinstance(events, Catalog) or (isinstance(events, Ratings) and (events.level == WITHDRAWN).all())
    if not amends or is_timed(events.time).any():
        return events
    return replace(events, time=events.time + min(file.stat().st_mtime_ns // 1000, now()))
