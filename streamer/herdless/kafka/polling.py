"""aiokafka's consumer, made to fetch only when asked. It uses private parts.

Left alone it fetches again as soon as a record arrives, which on live traffic costs it and the broker more than the
records do. And what it has fetched ahead is out of date by the time that it is wanted.
"""

import asyncio
from collections.abc import Collection
from types import SimpleNamespace
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import Fetcher


class PollingConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    """Start it before subscribing, and seek in each partition before polling it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, fetch_max_wait_ms=0)
        self._requests: dict[asyncio.Task[bool], set[TopicPartition]] = {}

    async def start(self) -> None:
        await super().start()
        self._fetcher.__class__ = _IdleFetcher

    async def poll(self, places: Collection[TopicPartition], patience: float) -> None:
        """Ask for these partitions' records, unless some are at hand, and wait so many seconds at most.

        `getmany` gives them, whenever they come. A partition is not asked for again until it has been answered, but
        its broker is, or a slow one would only ever serve the first caller's partitions.
        """
        fetcher, assignment = self._fetcher, self._subscription.subscription.assignment
        for task in [task for task in self._requests if task.done()]:
            del self._requests[task]
            task.result()
        unasked = set(places).difference(fetcher._records, *self._requests.values())
        wanted = SimpleNamespace(tps=unasked, state_value=assignment.state_value)
        requests, _, _, leaderless, _ = Fetcher._get_actions_per_node(fetcher, wanted)
        if leaderless:
            self._client.force_metadata_update()
        tasks = {
            asyncio.create_task(fetcher._proc_fetch_request(assignment, node, request)): {
                TopicPartition(topic, partition) for topic, parts in request.topics for partition, *_ in parts
            }
            for node, request in requests
        }
        self._requests |= tasks
        if tasks and patience:
            await asyncio.wait(tasks, timeout=patience)

    def stay_in_group(self) -> None:
        """aiokafka leaves its group after five minutes without a fetch, and joins again only after the next one."""
        with self._subscription.fetch_context():
            pass


class _IdleFetcher(Fetcher):  # type: ignore[misc]
    def _get_actions_per_node(self, assignment: Any) -> tuple[Any, ...]:
        """No fetch, no reset, no timeout, no call for metadata and nothing else to wait for."""
        return [], {}, None, False, []
