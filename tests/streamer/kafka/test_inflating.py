"""Compressed batches, as kafka-python writes them, through the worker's reader."""

import random
import tracemalloc
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from kafka.record.default_records import DefaultRecordBatchBuilder

from herdless.kafka import fetched_records, inflating
from herdless.kafka.fetched_records import Allowance, allowance

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
PLACE, MEGABYTE = TopicPartition("ratings", 0), 1 << 20


def batch(codec, records):
    builder = DefaultRecordBatchBuilder(2, CODECS[codec], False, -1, -1, -1, batch_size=1 << 31)
    for record in records:
        builder.append(*record)
    return bytes(builder.build())


def rounds(data, position=0, size=5 * MEGABYTE):
    """What each round of a worker gets of these fetched bytes."""
    state = SimpleNamespace(paused=False, position=position, consumed_to=lambda at: setattr(state, "position", at))
    records = fetched_records._PartitionRecords(
        PLACE, fetched_records._Fetched(data), [], position, None, None, True, fetcher.READ_COMMITTED
    )
    assignment = SimpleNamespace(active=True, state_value=lambda _: state)
    result = fetched_records._FetchResult(PLACE, assignment=assignment, partition_records=records, backoff=0)
    while result.has_more():
        allowance.set(Allowance(24_000, size, {PLACE: 0}))
        got = result.getall()
        assert not got or state.position == got[-1].offset + 1
        yield got


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("piece_bytes", [64, 1000, MEGABYTE])
def test_pieces_hold_the_records_that_were_written(codec, piece_bytes, monkeypatch):
    monkeypatch.setattr(inflating, "PIECE_BYTES", piece_bytes)
    rng = random.Random(piece_bytes)

    def field():
        return rng.choice([None, b"", b"x" * rng.randrange(300), rng.randbytes(rng.randrange(30))])

    written = [(2 * n, rng.randrange(1 << 41), field(), field(), [("h", b"v")] * (n % 3)) for n in range(200)]
    for position in 0, 101, 398:
        read = [record for got in rounds(batch(codec, written), position, size=2000) for record in got]
        assert [(r.offset, r.timestamp, r.key, r.value, r.headers) for r in read] == written[(position + 1) // 2 :]


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
@pytest.mark.parametrize("per_batch", [5, 500])
def test_memory_is_bounded_however_far_batches_inflate(codec, per_batch):
    one = batch(codec, [(n, 0, None, b" " * 189_000, []) for n in range(per_batch)])
    data = b"".join(first.to_bytes(8) + one[8:] for first in range(0, 500, per_batch))
    offsets, peak = peak_of(lambda: [record.offset for got in rounds(data) for record in got])
    assert offsets == list(range(500))
    assert peak < 25 * MEGABYTE, "of 94 MB"


def test_a_record_too_large_to_hold_is_cut_and_its_neighbours_are_whole(monkeypatch):
    monkeypatch.setattr(inflating, "KEPT_BYTES", 1000)
    huge = b"0123456789" * 4_000_000
    fields = [(None, b"a", []), (b"k", huge, []), (huge, b"b", []), (None, None, [("h", huge)]), (None, b"c", [])]
    data = batch("zstd", [(n, 50 + n, *record) for n, record in enumerate(fields)])
    read, peak = peak_of(lambda: [record for got in rounds(data) for record in got])
    assert [(record.offset, record.timestamp, record.key, record.value) for record in read] == [
        (n, 50 + n, key and key[:1000], value and value[:1000]) for n, (key, value, _) in enumerate(fields)
    ]
    assert read[1].size == read[2].size == len(huge)
    assert peak < 10 * MEGABYTE
