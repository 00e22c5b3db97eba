"""From one topic's records to the events of all its sources."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from herdless.events.decoding import Decoded
from herdless.events.envelopes import is_change
from herdless.events.limits import MAX_RECORD_BYTES
from herdless.events.records import UNREADABLE
from herdless.registry.client import Registry
from herdless.registry.framing import HEADER_BYTES, is_framed
from herdless.registry.reading import FramedReader
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.settings.sources import Source
from herdless.sources.decoding import CatalogDecoding, ChangeDecoding, EventDecoding
from herdless.sources.keys import KeyReader
from herdless.sources.order import Inbound
from herdless.sources.values import Values

_ENVELOPE_FIELDS = {"before", "after", "op", "__op", "__deleted", "scale", "value"}

Lacking = list[tuple[FramedReader, set[bytes]]]


@dataclass(frozen=True)
class Reading:
    """Records are known by their place among those that were read. One source may accept what another refuses."""

    decoded: list[tuple[Source, Decoded]]
    refused: dict[int, tuple[str, str]]
    """By record, the kind of the first source to refuse it, and every reason."""
    skipped: int
    """How many records no source wanted."""

    @property
    def off_scale(self) -> dict[int, float]:
        return {record: rating for _, part in self.decoded for record, rating in part.off_scale.items()}


class TopicReader:
    def __init__(
        self, sources: Sequence[Source], scale: Scale, connection: ConnectionSettings, json_values: bool
    ) -> None:
        self.sources, first = sources, sources[0]
        self._changes, self.kinds = first.mapping.changes, {source.kind for source in sources}
        self._decodings = [_decoding(source, sources, scale) for source in sources]
        self._described = first.mapping.setting == "fields"
        self.ordered = self._changes or "catalog" in self.kinds
        """Whether keys and positions matter."""
        self._values = self._framed_keys = None
        if first.format != "json":
            registry = Registry(connection, first.format)
            wanted = {name for source in sources for path in source.mapping.paths for name in (path, *path.split("."))}
            wanted |= _ENVELOPE_FIELDS if self._changes else set()
            self._values = None if json_values else FramedReader(registry, first.format, wanted)
            self._framed_keys = FramedReader(registry, first.format, None) if self.ordered else None
        self._keys = KeyReader(self._framed_keys)

    def lacking(self, batches: list[list[Any]]) -> Lacking:
        """The schemas to `fetch` before these records can be read."""
        parts = (self._values, attrgetter("value")), (self._framed_keys, attrgetter("key"))
        found = [(each, each.unknown(map(part, chain.from_iterable(batches)))) for each, part in parts if each]
        return [(reader, headers) for reader, headers in found if headers]

    def fetch_and_read(self, inbound: Inbound) -> Reading:
        """For those who can wait for the registry."""
        fetch(self.lacking([inbound.records]))
        return self.read(inbound)

    def read(self, inbound: Inbound) -> Reading:
        values = Values.of(inbound.records)
        values = values.read_by(self._values) if self._values else values.unframed() if self._described else values
        keys = self._keys.read([record.key for record in inbound.records]) if self.ordered else []
        pairs = zip(self.sources, self._decodings, strict=True)
        decoded = [(source, part) for source, decoding in pairs for part in decoding.decode(inbound, values, keys)]

        reasons = {record: {why: self.sources[0].kind} for record, why in values.refused.items()}
        if not self.ordered:
            reasons |= {record: {self._why_no_value(): self.sources[0].kind} for record in values.tombstones.tolist()}
        used = np.zeros(len(inbound.records), bool)
        for source, part in decoded:
            used[part.rows] = True
            for record, why in part.refused.items():
                why = self._other_format(inbound.records[record].value, why)
                reasons.setdefault(record, {}).setdefault(why, source.kind)
        used[list(reasons)] = True
        refused = {record: (next(iter(own.values())), "; and ".join(own)) for record, own in sorted(reasons.items())}
        return Reading(decoded, refused, int(np.count_nonzero(~used)))

    def _why_no_value(self) -> str:
        if self._described:
            return 'the record has no value; if it deletes a row that its key names, set envelope = "debezium"'
        return "the record has no value; to withdraw a rating, send it with deleted: true"

    def _other_format(self, value: bytes | None, reason: str) -> str:
        """A record of another format or envelope fails for some lesser reason, whose advice would not help."""
        if self._values or not value or len(value) > MAX_RECORD_BYTES:
            return reason
        where = "" if self._described else " in a [[sources]] table"
        if is_framed(value):
            value = value[HEADER_BYTES:]
            if not value.startswith(b"{"):
                return f'the record is framed, and is not JSON; set format = "avro" or "protobuf"{where}'
            if not self._described:
                return "the record is JSON that starts with the id of a schema; name its topic in a [[sources]] table"
        if not self._changes and looks_like_change(value):
            return f'{reason}. The record looks like a change event; set envelope = "debezium"{where}'
        return reason


def topic_readers(connection: ConnectionSettings, scale: Scale, json_values: bool = False) -> dict[str, TopicReader]:
    """Of every input topic. With `json_values`, they read JSON whatever their sources' format."""
    by_topic: dict[str, list[Source]] = {}
    for source in connection.inputs:
        by_topic.setdefault(source.topic, []).append(source)
    return {topic: TopicReader(sources, scale, connection, json_values) for topic, sources in by_topic.items()}


def fetch(lacking: Lacking) -> None:
    for reader, headers in lacking:
        reader.fetch(headers)


def looks_like_change(value: bytes | None) -> bool:
    with suppress(*UNREADABLE):
        return is_change(msgspec.json.decode(value or b""))
    return False


def _decoding(source: Source, others: Sequence[Source], scale: Scale) -> EventDecoding | ChangeDecoding:
    if not source.mapping.changes:
        return (CatalogDecoding if source.kind == "catalog" else EventDecoding)(source.mapping, scale)
    meanings = list(dict.fromkeys(_meaning(other) for other in others if other.kind == source.kind))
    number = meanings.index(_meaning(source))
    return ChangeDecoding(source, scale, f"{source.topic}#{number + 1}" if number else source.topic)


def _meaning(source: Source) -> object:
    """Sources that differ in this make different events of one row, such as its product's and its seller's rating."""
    paths = source.mapping.paths_of("user_id"), source.mapping.paths_of("item_id")
    return paths if source.kind == "ratings" else id(source)
