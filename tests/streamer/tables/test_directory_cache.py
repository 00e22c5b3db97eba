import numpy as np
from msgspec.msgpack import encode

from herdless.engine.scoring.directory import Directory
from herdless.tables import directory_cache
from herdless.tables.packing import unpack_rows


def entries(keys):
    """Odd keys are unknown."""
    rows = [(key, f"item{key}", "", f"c{key % 3}", True, 0, 1, *[3.0] * 5) for key in keys.tolist() if key % 2 == 0]
    return unpack_rows(Directory, map(encode, rows))


def test_every_known_key_is_found_through_merges_and_evictions(monkeypatch):
    monkeypatch.setattr(directory_cache, "CAPACITY", 300)
    monkeypatch.setattr(directory_cache, "CALL_COST", 10)
    cache, rng = directory_cache.DirectoryCache(entries), np.random.default_rng(0)
    for _ in range(300):
        keys = rng.integers(1000, size=rng.integers(12)).astype(np.uint64)
        directory = cache(keys)
        rows = directory.find(keys)
        assert directory.name[rows[rows >= 0]].tolist() == [f"item{key}" for key in keys if key % 2 == 0]
        assert len(directory) <= 300
        assert (np.diff(directory.keys.astype(int)) > 0).all()
