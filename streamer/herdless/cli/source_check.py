"""What `herdless check` prints for the input topics."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from herdless.cli.file_check import EXAMPLES, tally
from herdless.errors import InputError
from herdless.events.batches import WITHDRAWN, Catalog, Events, Ratings
from herdless.events.encoding import encode
from herdless.kafka.topics import Topics
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.settings.sources import Source
from herdless.sources.advice import advice, paths_in
from herdless.sources.reading import topic_readers
from herdless.sources.sampling import Sample, take_sample
from herdless.terminal.printing import printable

SHOWN_REASONS, SHOWN_PATHS = 5, 30


def check_sources(connection: ConnectionSettings, scale: Scale) -> bool:
    """Whether all is well. Our own topics are passed over while they are empty."""
    verdicts = []
    with Topics(connection) as topics:
        starts, ends = topics.starts(topics.inputs), topics.ends(topics.inputs)
        filled = {topic for (topic, partition), end in ends.items() if end > starts[topic, partition]}
        for topic, reader in topic_readers(connection, scale).items():
            if topic in filled:
                sample = take_sample(topics, reader, scale)
                lines = list(_on_topic(topic, sample, list(reader.sources), scale))
                giving = {id(source) for source, decoded in sample.reading.decoded if len(_stated(decoded.events))}
                verdicts.append(not sample.reading.refused and len(giving) == len(reader.sources))
            elif topic != connection.own_topic(reader.sources[0].kind):
                lines = [f"{topic}: {'it has no records' if (topic, 0) in ends else 'Kafka has no such topic'}."]
                verdicts.append(False)
            else:
                continue
            click.echo("\n".join(map(printable, lines)) + "\n")
    if not verdicts:
        raise InputError("there is nothing to check; name a FILE, or give a --config file that has [[sources]]")
    return all(verdicts)


def _on_topic(topic: str, sample: Sample, sources: list[Source], scale: Scale) -> Iterator[str]:
    reading = sample.reading
    refused, skipped = len(reading.refused), reading.skipped
    yield f"{topic}: of {len(sample.records):,} records, {skipped:,} would be skipped and {refused:,} refused."
    if sample.has_lost_start:
        yield "  Its first records have expired. Send what they held as a file, or have Debezium take a snapshot."
    for source in sources:
        yield from (f"  {line}" for line in _on_source(source, sample, scale))
    examples = {_kind_of_reason(reason): (row, reason) for row, (_, reason) in reversed(reading.refused.items())}
    counts = Counter(_kind_of_reason(reason) for _, reason in reading.refused.values())
    for kind, count in counts.most_common(SHOWN_REASONS):
        record, reason = sample.records[examples[kind][0]], examples[kind][1]
        yield f"  Refused {count:,}, such as offset {record.offset} of partition {record.partition}: {reason}"
    read = {path for source in sources for path in source.mapping.paths}
    if unread := [path for path in paths_in(sample.rows) if path not in read]:
        yield f"  Not read: {', '.join(unread[:SHOWN_PATHS])}{', ...' * (len(unread) > SHOWN_PATHS)}"


def _on_source(source: Source, sample: Sample, scale: Scale) -> Iterator[str]:
    parts = [decoded for own, decoded in sample.reading.decoded if own is source]
    batches: list[Any] = [part.events for part in parts]
    events = batches[0].concatenate(batches)
    yield f"{len(events):,} events of {source.kind}." + (
        f" {tally(events, scale)}" if isinstance(events, Ratings) else ""
    )
    yield from (f"  {example.decode()}" for example in encode(_stated(events).take(slice(EXAMPLES)), scale))
    off_scale = [rating for part in parts for rating in part.off_scale.values()]
    for message in advice(sample, source.mapping, events, off_scale, scale):
        yield from (f"  {line}" for line in message.splitlines())


def _stated(events: Events) -> Events:
    """Less those that only take something back."""
    if isinstance(events, Ratings | Catalog):
        return events.take(
            np.flatnonzero(events.level != WITHDRAWN if isinstance(events, Ratings) else events.deleted < 1)
        )
    return events


def _kind_of_reason(reason: str) -> str:
    """Less the values that it quotes."""
    return re.sub(r"""'[^']*'|"[^"]*"|[\d.]+""", "", reason)
