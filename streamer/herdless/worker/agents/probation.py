"""A new deployment's first ratings show whether its scale is right, before a wrong one refuses a whole site."""

import asyncio
from collections.abc import Callable, Mapping
from heapq import nsmallest
from itertools import chain
from typing import Any

from herdless.errors import InputError
from herdless.kafka.reading import read_between
from herdless.tables.control import Probation
from herdless.worker.context import Context

FIRST_RECORDS, FAILURES = 1000, 50
"""A scale is wrong if this many of so many first records hold a rating that is off it."""


class ScaleProbation:
    """The first records are read from Kafka by their time, so how they reach the worker has no bearing on it."""

    def __init__(
        self, context: Context, topics: list[str], off_scale: Callable[[str, list[Any]], Mapping[int, float]]
    ) -> None:
        """`topics` hold the ratings, and `off_scale` gives those that are off the scale in some records of one."""
        self.context, self._topics, self._off_scale = context, topics, off_scale
        self._seen, self._passed = 0, False

    async def check(self, records: int, any_off_scale: bool) -> None:
        """Call it before passing on so many records of ratings. It raises InputError if the scale is wrong."""
        tables = self.context.tables
        if self._passed or not records:
            return
        self._seen += records
        trusted = self.context.settings.worker.trust_scale or tables.deployment.rebuilt
        self._passed = trusted or tables.control.probation() is Probation.PASSED
        if not self._passed and (any_off_scale or self._seen >= FIRST_RECORDS):
            self._passed = await asyncio.to_thread(self._judge)
        tables.control.store_probation(Probation.PASSED if self._passed else Probation.BEGUN)

    def _judge(self) -> bool:
        """Whether there are enough ratings to be sure of the scale."""
        first, tables = self._first_records(), self.context.tables
        by_topic = {topic: [record for record in first if record.topic == topic] for topic in self._topics}
        wrong = [rating for topic, own in by_topic.items() if own for rating in self._off_scale(topic, own).values()]
        if len(wrong) < FAILURES:
            return len(first) == FIRST_RECORDS
        tables.control.store_probation(Probation.FAILED)
        raise InputError(
            f"{len(wrong)} of the first ratings are off the scale {tables.scale}, such as {wrong[0]:g}. Nothing is "
            f"lost: start again with --scale {tables.scale.fitted_to(wrong) or 'LOW:HIGH[:STEP]'}, "
            "or with --trust-scale if those ratings are mistakes."
        )

    def _first_records(self) -> list[Any]:
        topics = self.context.topics
        starts = topics.starts(self._topics)
        ends = {place: min(end, starts[place] + FIRST_RECORDS) for place, end in topics.ends(self._topics).items()}
        records = chain.from_iterable(read_between(topics.connection, starts, ends))
        heads = (record for record in records if record.offset < ends[record.topic, record.partition])
        return nsmallest(FIRST_RECORDS, heads, key=lambda r: (r.timestamp or 0, r.offset, r.partition, r.topic))
