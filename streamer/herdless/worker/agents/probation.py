"""A new deployment's first ratings show whether its scale is right, before a wrong one refuses a whole site."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from heapq import nsmallest
from typing import Any

from herdless.errors import InputError
from herdless.kafka.reading import read_between
from herdless.tables.control import Probation
from herdless.worker.context import Context

FIRST_RECORDS, FAILURES = 1000, 50
"""A scale is wrong if this many of so many first records hold a rating that is off it."""
RECORDS_AT_ONCE = 100
"""Few, as each may unpack to 256 KiB."""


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
        first, tables = nsmallest(FIRST_RECORDS, self._openings()), self.context.tables
        wrong = [rating for _, rating in first if rating is not None]
        if len(wrong) < FAILURES:
            return len(first) == FIRST_RECORDS
        tables.control.store_probation(Probation.FAILED)
        raise InputError(
            f"{len(wrong)} of the first ratings are off the scale {tables.scale}, such as {wrong[0]:g}. Nothing is "
            f"lost: start again with --scale {tables.scale.fitted_to(wrong) or 'LOW:HIGH[:STEP]'}, "
            "or with --trust-scale if those ratings are mistakes."
        )

    def _openings(self) -> Iterator[tuple[tuple[int, int, int, str], float | None]]:
        """Each partition's first records: their place in time, and their rating if it is off the scale."""
        topics = self.context.topics
        starts = topics.starts(self._topics)
        ends = {place: min(end, starts[place] + FIRST_RECORDS) for place, end in topics.ends(self._topics).items()}
        for batch in read_between(topics.connection, starts, ends, most=RECORDS_AT_ONCE):
            if records := [record for record in batch if record.offset < ends[record.topic, record.partition]]:
                wrong = self._off_scale(records[0].topic, records)
                for row, record in enumerate(records):
                    yield (record.timestamp or 0, record.offset, record.partition, record.topic), wrong.get(row)
