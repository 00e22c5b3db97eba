"""Records read as a worker reads them, with no servers."""

import json
from collections import Counter
from typing import NamedTuple

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.site import Site
from herdless.events.encoding import encode
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings
from herdless.sources.order import Inbound, by_partition
from herdless.sources.reading import topic_readers

TIME = 1_750_000_000_000


class Record(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    offset: int = 0
    timestamp: int = TIME
    partition: int = 0


def log(*entries):
    """One partition, all of one millisecond. An entry is a value, or a key and a value; a dict stands for its JSON."""
    pairs = [entry if isinstance(entry, tuple) else (None, entry) for entry in entries]
    return [Record(_bytes(value), _bytes(key), offset) for offset, (key, value) in enumerate(pairs)]


def _bytes(part):
    return json.dumps(part).encode() if isinstance(part, dict | list) else part


class Read:
    """The outcome of reading a topic's records, so many at a time. Each source is a table, less its topic."""

    def __init__(self, sources, records, scale="1:5", at_once=10**6, registry=None):
        tables = json.dumps([source | {"topic": "t"} for source in sources])
        self.scale = Scale.parse(scale)
        connection = ConnectionSettings(sources=tables, schema_registry=registry and registry.url)
        reader, bases = topic_readers(connection, self.scale)["t"], {}
        self.reasons, self.skipped, self._events = [], 0, {}
        for first in range(0, len(records), at_once):
            reading = reader.fetch_and_read(Inbound.of("t", by_partition(records[first : first + at_once]), bases))
            self.reasons += [reason for _, reason in reading.refused.values()]
            self.skipped += reading.skipped
            for source, decoded in reading.decoded:
                self._events.setdefault(source.kind, []).append(decoded.events)

    def batch(self, kind):
        return self._events[kind][0].concatenate(self._events[kind])

    def events(self, kind, *fields):
        written = map(json.loads, encode(self.batch(kind), self.scale))
        return [tuple(event.get(field) for field in fields) for event in written]

    @property
    def histograms(self):
        site = Site(ScoringSettings(scale=self.scale), self.batch("ratings"))
        return {score.item_id: score.histogram for score in site.scores()}

    @property
    def ratings(self):
        """Those that stand, as counts by item and value."""
        pairs = [(item, zip(self.scale.values, counts, strict=True)) for item, counts in self.histograms.items()]
        return dict(+Counter({(item, value): count for item, counts in pairs for value, count in counts}))

    @property
    def titles(self):
        """Of the items that are available."""
        about = Descriptions.of(self.batch("catalog"))
        rows = zip(about.name.tolist(), about.title.tolist(), about.available, strict=True)
        return {name: title for name, title, available in rows if available}
