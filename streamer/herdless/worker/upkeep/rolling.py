"""Letting Kafka compact a quiet partition, on which an erased user's lists would otherwise stay for ever.

Kafka never compacts a partition's newest segment, and begins another only when something is written. So we write what
no subscriber sees: the marker that ends a transaction without records.
"""

from herdless.kafka.producer import BatchProducer
from herdless.kafka.topics import Topics
from herdless.tables.reader import TableReader

LONGEST_PAUSE = 3600.0
MARKERS_PER_SEGMENT = 4


async def roll_when_due(tables: TableReader, topics: Topics, producer: BatchProducer) -> None:
    topic, key = topics.connection.topic("recommendations"), f"{tables.deployment.prefix}:rolled"
    now = tables.control.clock()
    tables.client.set(key, now, nx=True)
    if now - float(tables.client.get(key) or now) > _pause(topics, topic):
        await producer.touch([place for place, end in topics.written([topic]).items() if end])
        tables.client.set(key, now)


def _pause(topics: Topics, topic: str) -> float:
    """In seconds. Either setting ends a segment."""
    values = config.values if (config := topics.cluster.configs([topic]).get(topic)) else {}
    lives = [int(values[name]) / 1000 for name in ("segment.ms", "max.compaction.lag.ms") if values.get(name)]
    return min([LONGEST_PAUSE, *(life / MARKERS_PER_SEGMENT for life in lives)])
