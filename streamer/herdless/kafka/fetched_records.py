"""aiokafka's reading of fetched records, made cheaper and proof against odd batches. It uses private parts."""

from collections.abc import Iterator
from typing import Any

from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords


class _Fetched:
    """A partition's batches, with their bytes kept for a second reading."""

    def __init__(self, data: bytes) -> None:
        self.data, parsed = data, MemoryRecords(data)
        self.has_next, self.next_batch, self.size_in_bytes = parsed.has_next, parsed.next_batch, parsed.size_in_bytes

    def python_batches(self) -> Iterator[Any]:
        rest = memoryview(self.data)
        while rest:
            # A batch begins with 8 bytes of offset and 4 that give the length of what follows.
            size = 12 + int.from_bytes(rest[8:12])
            yield _DefaultRecordBatchPy(rest[:size])
            rest = rest[size:]


class _AnyText(bytes):
    """Bytes whose slices always decode."""

    def __getitem__(self, at: Any) -> Any:
        part = super().__getitem__(at)
        return _AnyText(part) if isinstance(at, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _BareRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    next_fetch_offset: int
    _records_iterator: Iterator[Any]

    def __iter__(self) -> Iterator[Any]:
        """Spares a call of `__next__` for each record."""
        return self._records_iterator

    def _consumer_record(self, _: TopicPartition, record: Any) -> Any:
        """As parsed: offset, timestamp, key and value. A ConsumerRecord of it costs as much as decoding its JSON."""
        return record

    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction can leave a transaction's marker empty, on which aiokafka would fail for ever."""
        marker = next(batch, None)
        return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER

    def _unpack_records(self) -> Iterator[Any]:
        batches = self._records.python_batches()
        while True:
            try:
                yield from super()._unpack_records()
                return
            except UnicodeDecodeError:
                # Kafka lets a header's name be any bytes, and the compiled parser gives up on the whole batch.
                batch = next(batch for batch in batches if batch.next_offset > self.next_fetch_offset)
            batch._maybe_uncompress()
            batch._buffer = _AnyText(batch._buffer)
            for record in batch:
                if record.offset >= self.next_fetch_offset:
                    self.next_fetch_offset = record.offset + 1
                    yield record
            self.next_fetch_offset = batch.next_offset


def install_record_reader() -> None:
    fetcher.MemoryRecords, fetcher.PartitionRecords = _Fetched, _BareRecords
