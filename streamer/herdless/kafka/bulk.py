"""Handing kafka-python's producer whole batches, as its `send` takes over 10 µs for each record.

Connections, sequence numbers and retries stay its own. This uses private parts of it, and its version is pinned.
"""

from collections.abc import Iterable, Iterator

from aiokafka.record.default_records import DefaultRecordBatchBuilder
from kafka import KafkaProducer, TopicPartition
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder

MAGIC, UNCOMPRESSED, NO_PRODUCER = 2, 0, -1
"""Of a record batch's header."""


class Receipt:
    """For one batch. kafka-python asks for a record's own future only to split a batch that is too large."""

    def __init__(self, batch: ProducerBatch) -> None:
        self._result, self._count = batch.produce_future, int(batch.record_count)
        self._futures = [self._future(0)]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, record: int) -> FutureRecordMetadata:
        self._futures += map(self._future, range(len(self._futures), record + 1))
        return self._futures[record]

    def wait(self) -> None:
        """Until Kafka has every record. Those of a split batch all have futures before the first one is sent again."""
        for future in self._futures:
            future.get()

    def _future(self, record: int) -> FutureRecordMetadata:
        return FutureRecordMetadata(self._result, record, None, None, -1, -1, -1)


class _Records(MemoryRecordsBuilder):  # type: ignore[misc]
    """With the compiled twin of kafka-python's builder, which aiokafka has."""

    def __init__(self, size: int) -> None:
        super().__init__(MAGIC, UNCOMPRESSED, size)
        self._builder = DefaultRecordBatchBuilder(MAGIC, UNCOMPRESSED, False, *[NO_PRODUCER] * 3, size)

    def set_producer_state(self, producer_id: int, epoch: int, sequence: int, is_transactional: bool) -> None:
        self._builder.set_producer_state(producer_id, epoch, sequence)
        self._producer_id, self._producer_epoch, self._base_sequence = producer_id, epoch, sequence


def send_all(
    producer: KafkaProducer, topic: str, partition: int, records: Iterable[tuple[bytes, int]]
) -> list[Receipt]:
    """Queue values, each with its time in ms, without waiting. The producer must know the topic's partitions."""
    place, queue, receipts = TopicPartition(topic, partition), producer._accumulator, []
    for packed in _packed(records, producer.config["batch_size"]):
        batch = ProducerBatch(place, packed)
        receipts.append(Receipt(batch))
        batch._record_futures = receipts[-1]
        with queue._tp_lock(place):
            queue._batches[place].append(batch)
            queue._incomplete.add(batch)
    producer._sender.wakeup()
    return receipts


def _packed(records: Iterable[tuple[bytes, int]], size: int) -> Iterator[_Records]:
    packed = _Records(size)
    for value, time in records:
        if packed.append(time, None, value) is None:
            yield packed
            packed = _Records(size)
            packed.append(time, None, value)
    if packed.next_offset():
        yield packed
