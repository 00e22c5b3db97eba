import numpy as np
from kafka.partitioner import murmur2

from herdless.kafka.partitioning import by_partition


def test_keys_of_any_length_go_where_another_client_puts_them():
    rng = np.random.default_rng(0)
    keys = [b"", b"\0", b"a\0\0\0", b"\xff" * 7, *(rng.bytes(size) for size in rng.integers(40, size=300))]
    placed = by_partition("scores", 7, [(key, None, None) for key in keys])
    expected = {}
    for key in keys:
        expected.setdefault(("scores", (murmur2(key) & 0x7FFFFFFF) % 7), []).append((key, None, None))
    assert placed == expected
    assert by_partition("scores", 7, []) == {}
