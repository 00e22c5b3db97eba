"""Producing events to the input topics."""

from collections.abc import Callable
from contextlib import closing

from herdless.streamer.events.batches import Events, kind_of
from herdless.streamer.events.encoding import encode
from herdless.streamer.service import clients
from herdless.streamer.settings.scale import Scale
from herdless.streamer.settings.service import ConnectionSettings

SLICE = 10_000
STARS = Scale()


def send_events(
    connection: ConnectionSettings,
    events: Events,
    scale: Scale = STARS,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """Return once Kafka has every event. `advance` hears how many each slice had."""
    topic = connection.topic(kind_of(events))
    with closing(clients.producer(connection)) as producer, clients.explained(connection):
        partitions = sorted(producer.partitions_for(topic))
        for number, first in enumerate(range(0, len(events), SLICE)):
            values = encode(events.take(slice(first, first + SLICE)), scale, connection.fields)
            sent = [producer.send(topic, value, partition=partitions[number % len(partitions)]) for value in values]
            producer.flush()
            for future in sent:
                future.get()
            advance(len(values))
