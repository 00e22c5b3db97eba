import numpy as np
import pytest

from herdless.engine.facts.rules import UserEvents
from herdless.events.details import Details
from herdless.events.texts import Texts
from herdless.tables.packing import pack, pack_parts, unpack


@pytest.mark.parametrize("seed", range(40))
def test_a_packed_batch_reads_back_whichever_of_its_columns_repeat(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(4)
    codes = np.arange(rows, dtype=np.int32) if seed % 2 else rng.integers(3, size=rows, dtype=np.int32)
    identity, item = rng.integers(2, size=(2, rows), dtype=np.uint64)
    details = Details.of(rows, weight=rng.integers(2, size=rows), review=rng.integers(2, size=rows))
    batch = UserEvents(Texts(codes, ["a", "", "é"]), identity, item, rng.integers(2, size=rows), details)
    read = unpack(pack(batch), UserEvents)
    assert [column.tolist() for column in read.columns()] == [column.tolist() for column in batch.columns()]
    assert [column.dtype for column in read.columns()[1:4]] == [np.uint64, np.uint64, np.int64]


@pytest.mark.parametrize("seed", range(10))
def test_each_part_reads_back_as_its_own_rows(seed):
    rng, rows = np.random.default_rng(seed), 200
    names = Texts(rng.integers(size := rng.choice([5, 10_000]), size=rows), [f"u{number}" for number in range(size)])
    identity, unnamed = rng.integers(2, size=(2, rows), dtype=np.uint64)
    details = Details.of(rows, weight=rng.random(rows) < rng.choice([0.99, 1]))
    batch = UserEvents(names, identity, identity, np.ones(rows, np.int64), details, unnamed * (seed % 2))
    parts = np.split(rng.permutation(rows), [0, 1, 20, 80])
    for own, packed in zip(parts, pack_parts(batch, parts), strict=True):
        read, expected = unpack(packed, UserEvents), batch.take(own)
        assert [column.tolist() for column in read.columns()] == [column.tolist() for column in expected.columns()]
