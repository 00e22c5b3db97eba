"""Placing keys as Kafka's Java client does, so that an output can be joined with a topic that has the same keys."""

from collections.abc import Sequence

import numpy as np

from herdless.engine.ordering import split
from herdless.kafka.producer import Outgoing, Record
from herdless_models.arrays import Keys, pick

_SEED, _FACTOR = np.uint32(0x9747B28C), np.uint32(0x5BD1E995)


def hashes(keys: Sequence[bytes]) -> Keys:
    """Each key's murmur2 without its sign. Its partition is this modulo the number of partitions."""
    lengths = np.fromiter(map(len, keys), np.uint32, len(keys))
    whole = lengths // 4
    width = int(whole.max(initial=0)) + 1
    words = np.array(keys, f"S{4 * width}").view("<u4").reshape(len(keys), width)
    mixed, state = words * _FACTOR, lengths ^ _SEED
    mixed = (mixed ^ mixed >> 24) * _FACTOR
    for column in range(width - 1):
        state = np.where(column < whole, state * _FACTOR ^ mixed[:, column], state)
    state = np.where(lengths % 4, (state ^ words[np.arange(len(keys)), whole]) * _FACTOR, state)
    state = (state ^ state >> 13) * _FACTOR
    positive: Keys = ((state ^ state >> 15) & 0x7FFFFFFF).astype(np.uint64)
    return positive


def by_partition(topic: str, partitions: int, records: Sequence[Record]) -> Outgoing:
    placed = split(hashes([key or b"" for key, _, _ in records]), partitions)
    return {(topic, partition): pick(records, rows) for partition, rows in placed}
