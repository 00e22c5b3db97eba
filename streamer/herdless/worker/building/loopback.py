"""What stands in for Kafka when a rebuild runs the agents: internal topics in memory, and no outputs at all."""

from collections import defaultdict
from typing import Any, NamedTuple

from aiokafka import TopicPartition

from herdless.events.batches import Erasures
from herdless.kafka.producer import BatchProducer, Outgoing
from herdless.kafka.topics import Offsets, Topics
from herdless.settings.worker import Settings
from herdless.tables.control import REBUILDING
from herdless.tables.reader import TableReader
from herdless.worker.consumer.rounds import Fetch, Round
from herdless.worker.context import Context


class _Record(NamedTuple):
    offset: int
    value: bytes


class Loopback(Context):
    def __init__(self, settings: Settings, tables: TableReader, topics: Topics) -> None:
        super().__init__(settings, tables, topics)
        self.flags = {REBUILDING}
        self._internal = {tables.deployment.topic(side) for side in ("users", "items")}
        self._waiting: dict[tuple[str, int], Fetch] = defaultdict(lambda: Fetch(0, 0, 0, [], 0))

    def producer(self, transactional_id: str | None = None) -> BatchProducer:
        return _Producer(self)

    def erase_elsewhere(self, erasures: Erasures) -> None:
        """The workers see to that."""

    async def ends(self, topics: list[str]) -> Offsets:
        internal = {place: 0 for topic in self._internal.intersection(topics) for place in self._partitions(topic)}
        return internal or await super().ends(topics)

    def append(self, outgoing: Outgoing) -> None:
        for place, records in outgoing.items():
            if place[0] in self._internal:
                fetch = self._waiting[place]
                added = [_Record(offset, value or b"") for offset, (_, value, _) in enumerate(records, fetch.stop)]
                stop = fetch.stop + len(added)
                fetch.extend(Fetch(fetch.stop, stop, stop, added, sum(len(record.value) for record in added)))

    def waiting_bytes(self, topic: str) -> int:
        return sum(fetch.size for place, fetch in self._waiting.items() if place[0] == topic)

    def take(self, topic: str) -> Round:
        partitions = self._partitions(topic)
        fetches = {place: self._waiting[place] for place in partitions}
        for place, fetch in fetches.items():
            self._waiting[place] = Fetch(fetch.stop, fetch.stop, fetch.stop, [], 0)
        return Round(partitions, fetches)

    def _partitions(self, topic: str) -> list[TopicPartition]:
        return [TopicPartition(topic, index) for index in range(self.tables.deployment.shards)]


class _Producer(BatchProducer):
    def __init__(self, loopback: Loopback) -> None:
        super().__init__(loopback.settings.connection)
        self._loopback = loopback

    async def start(self) -> Any:
        pass

    async def send(self, outgoing: Outgoing) -> None:
        self._loopback.append(outgoing)
