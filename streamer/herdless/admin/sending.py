"""Producing events to our own input topics."""

import gc
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from kafka import KafkaProducer

from herdless.events.batches import WITHDRAWN, Catalog, Choices, Events, Ratings, Verdicts, kind_of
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
    topic, fields = connection.own_topic(kind_of(events)), connection.own_fields(kind_of(events))
    with closing(clients.producer(connection)) as producer, clients.explained(connection):
        partitions = sorted(producer.partitions_for(topic))
        for number, first in enumerate(range(0, len(events), SLICE)):
            some = events.take(slice(first, first + SLICE))
            values = encode(some, scale, fields)
            with _no_collections():
                _deliver(producer, topic, partitions[number % len(partitions)], values, _record_times(some))
            advance(len(values))


def _record_times(events: Events) -> list[int | None]:
    """A choice that was stamped ahead of its record counts as of that record's time, so it gets that time again."""
    if not isinstance(events, Choices) or not events.ahead.any():
        return [None] * len(events)
    return [time // 1000 if ahead else None for time, ahead in zip(events.time.tolist(), events.ahead, strict=True)]


def _deliver(producer: KafkaProducer, topic: str, partition: int, values: list[bytes], times: list[int | None]) -> None:
    pairs = zip(values, times, strict=True)
    sent = [producer.send(topic, value, partition=partition, timestamp_ms=time) for value, time in pairs]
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
    """Give a catalogue, verdicts or withdrawals that have no times the time at which their file was last changed.

    Such a file amends what the service holds, and with the stamps of 1970 it would lose to all of that.
    """
    amends = isinstance(events, Catalog | Verdicts) or (
        isinstance(events, Ratings) and (events.level == WITHDRAWN).all()
    )
    if not amends or is_timed(events.time).any():
        return events
    return replace(events, time=events.time + min(file.stat().st_mtime_ns // 1000, now()))
