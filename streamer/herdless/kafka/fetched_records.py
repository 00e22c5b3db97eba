"""aiokafka's reading of fetched records, made cheaper, bounded and proof against odd batches. It uses private parts."""

from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import DefaultRecordBatch, _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

from herdless.kafka.inflating import CutRecord, pieces

Piece = tuple[list[Any], int]
"""Records as parsed, with offset, timestamp, key, value and headers; and the bytes that they take, uncompressed."""


@dataclass
class Allowance:
    """What `getmany` may still hand over. Kafka's own limits count compressed bytes, and so bound no memory."""

    records: int
    size: int
    sizes: dict[TopicPartition, int]
    """What each partition has used."""

    @property
    def spent(self) -> bool:
        return self.records <= 0 or self.size <= 0


allowance: ContextVar[Allowance] = ContextVar("allowance")
"""Set by the task that calls `getmany`."""


class _Fetched:
    """A partition's batches, each with its bytes."""

    def __init__(self, data: bytes) -> None:
        self._data, self._parsed = data, MemoryRecords(data)
        self.has_next, self.size_in_bytes = self._parsed.has_next, self._parsed.size_in_bytes

    def __iter__(self) -> Iterator[tuple[Any, bytes]]:
        end = 0
        while self.has_next():
            # A batch begins with 8 bytes of offset and 4 that give the length of what follows.
            start, end = end, end + 12 + int.from_bytes(self._data[end + 8 : end + 12])
            yield self._parsed.next_batch(), self._data[start:end]


class _AnyText(bytes):
    """Bytes whose slices always decode."""

    def __getitem__(self, at: Any) -> Any:
        part = super().__getitem__(at)
        return _AnyText(part) if isinstance(at, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    """Gives pieces in place of single records: a ConsumerRecord costs as much to make as its JSON does to decode."""

    next_fetch_offset: int

    def _unpack_records(self) -> Iterator[Piece]:
        for batch, raw in self._records:
            if not batch.validate_crc():
                raise CorruptRecordException(f"Invalid CRC - {self._tp}")
            if self._holds_events(batch):
                is_legacy = not isinstance(batch, DefaultRecordBatch)
                for records, size in [(list(batch), len(raw))] if is_legacy else map(_parse, pieces(raw)):
                    if records and records[0].offset < self.next_fetch_offset:
                        records = [record for record in records if record.offset >= self.next_fetch_offset]
                    if records:
                        self.next_fetch_offset = records[-1].offset + 1
                        yield records, size
            self.next_fetch_offset = batch.next_offset

    def _holds_events(self, batch: Any) -> bool:
        """Whether it is neither a transaction's marker nor part of an aborted one."""
        if batch.producer_id is None:
            return True
        self._consume_aborted_up_to(batch.base_offset)
        if not batch.is_control_batch:
            return not (batch.is_transactional and batch.producer_id in self._aborted_producers)
        # Compaction can leave a marker empty, on which aiokafka would fail for ever.
        if (marker := next(batch, None)) and ControlRecord.parse(marker.key) == ABORT_MARKER:
            self._aborted_producers.discard(batch.producer_id)
        return False


def _parse(piece: bytes | CutRecord) -> Piece:
    if isinstance(piece, CutRecord):
        return [piece], len(piece.key or b"") + len(piece.value or b"")
    try:
        return list(DefaultRecordBatch(piece)), len(piece)
    except UnicodeDecodeError:
        # Kafka lets a header's name be any bytes, and the compiled parser gives up on the whole batch.
        batch = _DefaultRecordBatchPy(piece)
        batch._buffer = _AnyText(batch._buffer)
        return list(batch), len(piece)


class _FetchResult(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: _PartitionRecords | None

    def getall(self, _: int | None = None) -> list[Any]:
        place, left = self._topic_partition, allowance.get()
        if not (self.check_assignment(place) and self._partition_records):
            return []
        found: list[Any] = []
        ended = False
        while not (left.spent or ended):
            records, size = next(self._partition_records, ([], 0))
            found += records
            left.records, left.size, ended = left.records - len(records), left.size - size, not records
            left.sizes[place] += size
        self._update_position()
        if ended:
            self._partition_records = None
        return found


def install_record_reader() -> None:
    """For every aiokafka consumer of this process, each of which must then read committed records only."""
    fetcher.MemoryRecords, fetcher.PartitionRecords, fetcher.FetchResult = _Fetched, _PartitionRecords, _FetchResult
