"""Compaction can leave a transaction's marker with no record in it. Both of our Kafka clients must read past one."""

import struct
from types import SimpleNamespace

import pytest
from aiokafka.consumer import fetcher
from crc32c import crc32c
from kafka.record import MemoryRecords

from herdless.kafka import clients
from herdless.kafka import fetched_records as records

PLACE, PRODUCER, READ_COMMITTED = SimpleNamespace(topic="catalog", partition=0), 7, 1
DATA, MARKER = 0x10, 0x30
ABORT, COMMIT = struct.pack(">hh", 0, 0), struct.pack(">hh", 0, 1)


def batch(offset, attributes, key=None):
    """A transactional batch of Kafka's format 2, with one record or none. Small varints are twice their number."""
    record = b"" if key is None else bytes([0, 0, 0, 2 * len(key)]) + key + bytes([0, 0])
    record = record and bytes([2 * len(record)]) + record
    checked = struct.pack(">hiqqqhii", attributes, 0, 0, 0, PRODUCER, 0, -1, bool(record)) + record
    return struct.pack(">qiibI", offset, len(checked) + 9, 0, 2, crc32c(checked)) + checked


FETCHED = b"".join(
    [
        batch(0, MARKER),
        batch(1, DATA, b"aborted"),
        batch(2, MARKER, ABORT),
        batch(3, DATA, b"committed"),
        batch(4, MARKER, COMMIT),
        batch(5, MARKER),
    ]
)


def read_by_a_worker():
    reader = records._PartitionRecords(
        PLACE, records._Fetched(FETCHED), [(PRODUCER, 1)], 0, None, None, True, fetcher.READ_COMMITTED
    )
    return [record for piece, _ in reader for record in piece], reader


def read_by_a_command():
    aborted = [SimpleNamespace(producer_id=PRODUCER, first_offset=1)]
    reader = clients.PartitionRecords(
        0, PLACE, MemoryRecords(FETCHED), isolation_level=READ_COMMITTED, aborted_transactions=aborted
    )
    return reader.take(), reader


@pytest.mark.parametrize("read", [read_by_a_worker, read_by_a_command])
def test_an_empty_marker_is_passed_and_an_aborted_record_still_left_out(read):
    found, reader = read()
    assert [record.key for record in found] == [b"committed"]
    assert reader.next_fetch_offset == 6
