"""The ingest agent: checks input records, and sends each event on to its shards or to the dead letters.

What it sends is idempotent where it lands, so repeating a batch is harmless. It stores an offset only once Kafka has
acknowledged everything before it, so it never skips one.
"""

from itertools import chain
from typing import Any

import numpy as np
from aiokafka import TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from herdless.events.batches import Catalog, Choices, Ratings
from herdless.events.decoding import Decoded, Decoder
from herdless.events.times import now
from herdless.kafka.producer import Record
from herdless.settings.mapping import Mapping
from herdless.settings.service import INPUTS
from herdless.worker.agents.categories import CategoryRegister
from herdless.worker.agents.probation import ScaleProbation
from herdless.worker.agents.routing import route
from herdless.worker.consumer.rounds import Round
from herdless.worker.context import Context

MAX_LETTER_BYTES, CUT_LETTER_BYTES = 16 << 20, 400_000
STORE_INTERVAL = 2_000_000
"""Offsets are stored this often (µs) even when idle, in case Redis has gone back or a stale worker has written."""


class Ingest:
    name = "ingest"

    def __init__(self, context: Context) -> None:
        self.context, self.control, connection = context, context.tables.control, context.settings.connection
        self._kinds = {connection.topic(kind): kind for kind in INPUTS}
        self.topics = list(self._kinds)
        self._decoders = {
            kind: Decoder(Mapping.from_flag(kind, connection.fields), context.tables.scale) for kind in INPUTS
        }
        self._producer = context.producer()
        self._offsets: dict[TopicPartition, int] = {}
        self._categories = CategoryRegister(self.control, context.settings.worker.max_categories)
        self._probation = ScaleProbation(
            context, [connection.topic("ratings")], lambda _, records: self._decode("ratings", records).off_scale
        )
        self._stored_at = 0
        self._cut_letters = False

    def positions(self) -> dict[TopicPartition, int]:
        return self._offsets

    def reset(self) -> None:
        self._offsets = {}
        self._categories.reset()
        self._producer.close()

    async def process(self, round_: Round) -> bool:
        if self._offsets.keys() != set(round_.partitions):
            stored, starts = self.control.offsets(), await self.context.starts(self.topics)
            self._offsets = {place: stored.get(place, starts.get(place, 0)) for place in round_.partitions}
            return True
        fetches = {place: fetch for place, fetch in round_.fetches.items() if fetch.start == self._offsets[place]}
        offsets = self._offsets | {place: fetch.stop for place, fetch in fetches.items()}
        if offsets == self._offsets and now() < self._stored_at + STORE_INTERVAL:
            return False

        batches, letters = {}, []
        for topic, kind in self._kinds.items():
            parts = {place: fetch.records for place, fetch in fetches.items() if place.topic == topic}
            if records := list(chain.from_iterable(parts.values())):
                batches[kind] = decoded = self._decode(kind, records)
                if decoded.refused:
                    places = [place for place, part in parts.items() for _ in part]
                    letters += [(places[row], records[row], why) for row, why in sorted(decoded.refused.items())]
                if kind == "ratings":
                    await self._probation.check(len(records), bool(decoded.off_scale))
                if isinstance(decoded.events, Ratings | Choices | Catalog):
                    self._categories.note(decoded.events.category)
        outgoing = route(self.context.tables, [decoded.events for decoded in batches.values()])
        await self._producer.send(outgoing)
        await self._send_dead_letters(letters)
        self.control.store_offsets(offsets)
        self._offsets, self._stored_at = offsets, now()

        for kind, decoded in batches.items():
            self.context.accepted[kind] += len(decoded.events)
            self.context.refused[kind] += len(decoded.refused)
        return False

    async def _send_dead_letters(self, letters: list[tuple[TopicPartition, Any, str]]) -> None:
        """Whole, unless Kafka has refused one for its size: it would otherwise hold up its partition for ever."""
        reported = self.control.reported() if letters else {}
        if letters := [(place, r, why) for place, r, why in letters if r.offset >= reported.get(place, 0)]:
            cut, self._cut_letters = self._cut_letters, False
            records = [_dead_letter(*letter, cut) for letter in letters]
            try:
                await self._producer.send({(self.context.settings.connection.topic("dead-letters"), 0): records})
            except* MessageSizeTooLargeError:
                self._cut_letters = True
                raise
            self.control.count_dead_letters(len(letters))

    def _decode(self, kind: str, records: list[Any]) -> Decoded:
        times = np.array([record.timestamp or 0 for record in records], np.int64)
        # Clipped so that an absurd record time is refused as such, rather than overflowing.
        return self._decoders[kind].decode([r.value for r in records], np.clip(times, -(10**15), 10**15) * 1000)


def _dead_letter(place: TopicPartition, record: Any, reason: str, cut: bool) -> Record:
    origin = {"topic": place.topic, "partition": place.partition, "offset": record.offset, "reason": reason}
    key, value, size = record.key, record.value, max(len(record.key or b""), len(record.value or b""))
    if size > (CUT_LETTER_BYTES if cut else MAX_LETTER_BYTES):
        key, value = (part and part[:CUT_LETTER_BYTES] for part in (key, value))
        origin["truncated"] = size
    return key, value, [(name, str(fact).encode()) for name, fact in origin.items()]
