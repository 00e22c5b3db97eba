"""Producing events to our own input topics."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from herdless.events.batches import WITHDRAWN, Catalog, Choices, Events, Ratings, Verdicts, kind_of
from herdless.events.encoding import encode
from herdless.events.times import is_timed, now
from herdless.kafka import clients
from herdless.kafka.bulk import Receipt, send_all
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless_models.arrays import Ints

SLICE = 10_000
"""Events that go to one partition in a row."""
IN_FLIGHT = 8
"""Batches that may await Kafka's answer while the next are encoded."""


def send_events(
    connection: ConnectionSettings,
    events: Events,
    scale: Scale,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """Return once Kafka has every event. `advance` hears how many each batch had."""
    topic, fields = connection.own_topic(kind_of(events)), connection.own_fields(kind_of(events))
    with closing(clients.producer(connection)) as producer, clients.explained(connection):
        partitions = sorted(producer.partitions_for(topic))
        waiting: deque[Receipt] = deque()

        def settle(left: int) -> None:
            while len(waiting) > left:
                waiting[0].wait()
                advance(len(waiting.popleft()))

        for number, first in enumerate(range(0, len(events), SLICE)):
            some = events.take(slice(first, first + SLICE))
            records = zip(encode(some, scale, fields), _record_times(some).tolist(), strict=True)
            waiting += send_all(producer, topic, partitions[number % len(partitions)], records)
            settle(IN_FLIGHT)
        settle(0)


def _record_times(events: Events) -> Ints:
    """In ms. A choice that was stamped ahead of its record counts as of that record's time, so it gets that again."""
    times = np.full(len(events), now())
    return (np.where(events.ahead, events.time, times) if isinstance(events, Choices) else times) // 1000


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
