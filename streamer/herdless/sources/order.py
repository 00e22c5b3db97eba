"""Some records of a topic, and their order in its log.

Offsets order a partition exactly, but a key's next record goes to another partition once a topic is given more. Times
span partitions, but several records share one, and a producer's clock can go back. A *position* has the merits of both:
it is the record's time in microseconds, or `STEP` more for each offset since an earlier record's, whichever is greater.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any, Self

import numpy as np

from herdless.engine.ordering import mix
from herdless.events.limits import LATEST
from herdless.events.texts import keys_of
from herdless_models.arrays import Ints, Keys

STEP = 2
"""Leaves room just before each record for taking back what it replaces."""

Bases = dict[tuple[str, int], int]
"""By partition, the position that offset 0 would have, judged by the records read so far."""


@dataclass(frozen=True)
class Inbound:
    topic: str
    records: list[Any]
    """Each with `key`, `value`, `offset` and `timestamp`, as either Kafka client gives them."""
    partitions: Ints
    times: Ints
    """In microseconds."""
    positions: Ints | None = None

    @classmethod
    def of(cls, topic: str, parts: Mapping[int, list[Any]], bases: Bases | None = None) -> Self:
        """From each partition's consecutive records. They get positions if there are `bases`, which are moved on.

        However a partition is cut into batches, its positions are the same.
        """
        records = list(chain.from_iterable(parts.values()))
        partitions = np.repeat(np.array(list(parts), np.int64), [len(part) for part in parts.values()])
        times = record_times(records)
        if bases is None:
            return cls(topic, records, partitions, times)
        steps, positions = STEP * _offsets(records), np.empty_like(times)
        for partition in parts:
            own = partitions == partition
            implied = np.append(bases.get((topic, partition), STEP), times[own].clip(0, LATEST) - steps[own])
            implied = np.maximum.accumulate(implied)
            positions[own], bases[topic, partition] = implied[1:] + steps[own], int(implied[-1])
        return cls(topic, records, partitions, times, positions)

    def origins(self) -> Keys:
        """A key for each record, which is the same whenever it is read."""
        return mix(
            mix(self.partitions.astype(np.uint64), keys_of([self.topic])), _offsets(self.records).view(np.uint64)
        )


def record_times(records: list[Any]) -> Ints:
    """Clipped, so that an absurd one is refused as such rather than overflowing."""
    times: Ints = np.array([record.timestamp or 0 for record in records], np.int64).clip(-(10**15), 10**15) * 1000
    return times


def by_partition(records: Iterable[Any]) -> dict[int, list[Any]]:
    """Of kafka-python's records, which know their partition."""
    parts: dict[int, list[Any]] = {}
    for record in sorted(records, key=attrgetter("offset")):
        parts.setdefault(record.partition, []).append(record)
    return parts


def _offsets(records: list[Any]) -> Ints:
    return np.array([record.offset for record in records], np.int64)
