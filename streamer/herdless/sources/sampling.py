"""A topic's oldest and newest records, as a worker would read them and as they are written."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec

from herdless.events.envelopes import Debezium, Row
from herdless.events.records import UNREADABLE
from herdless.kafka.reading import read_between
from herdless.kafka.topics import Topics
from herdless.registry.client import Registry
from herdless.registry.reading import FramedReader
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.settings.sources import Source
from herdless.sources.order import Inbound, by_partition
from herdless.sources.reading import Reading, TopicReader
from herdless.sources.values import Values

RECORDS_AT_EACH_END = 1000


@dataclass(frozen=True)
class Sample:
    records: list[Any]
    reading: Reading
    rows: list[Row]
    """Those that could be parsed, whole but for their envelope."""
    has_lost_start: bool


def take_sample(topics: Topics, reader: TopicReader, scale: Scale) -> Sample:
    source = reader.sources[0]
    starts, ends = topics.starts([source.topic]), topics.ends([source.topic])
    share = -(-RECORDS_AT_EACH_END // len(starts))
    heads = {place: min(start + share, ends[place]) for place, start in starts.items()}
    tails = {place: max(head, ends[place] - share) for place, head in heads.items()}
    records = [
        record
        for first, stop in ((starts, heads), (tails, ends))
        for record in chain.from_iterable(read_between(topics.connection, first, stop))
        if record.offset < stop[record.topic, record.partition]
    ]
    inbound = Inbound.of(source.topic, by_partition(records), {})
    rows = _rows(inbound.records, source, topics.connection, scale)
    return Sample(inbound.records, reader.fetch_and_read(inbound), rows, any(starts.values()))


def _rows(records: list[Any], source: Source, connection: ConnectionSettings, scale: Scale) -> list[Row]:
    values, envelope = Values.of(records), Debezium(source.mapping, scale)
    if source.format != "json":
        framed = FramedReader(Registry(connection, source.format), source.format, None)
        framed.fetch(framed.unknown(values.present))
        documents = values.read_by(framed).present
        return envelope.flatten(documents).rows if source.mapping.changes else documents
    if source.mapping.changes:
        return envelope.unwrap(values.unframed().present).rows
    documents = []
    for value in values.unframed().present:
        with suppress(*UNREADABLE):
            documents.append(msgspec.json.decode(value, type=dict))
    return documents
