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
        self._requests: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        await super().start()
        self._fetcher.__class__ = _IdleFetcher

    async def poll(self, places: Collection[TopicPartition], patience: float) -> None:
        """Ask for these partitions' records, unless some are at hand, and wait so many seconds at most.

        `getmany` gives them, whenever they come. A broker is not asked again until it has answered.
        """
        fetcher, assignment = self._fetcher, self._subscription.subscription.assignment
        wanted = SimpleNamespace(tps=set(places) - fetcher._records.keys(), state_value=assignment.state_value)
        requests, _, _, leaderless, _ = Fetcher._get_actions_per_node(fetcher, wanted)
        if leaderless:
            self._client.force_metadata_update()
        fetcher._in_flight.update(node for node, _ in requests)
        tasks = [asyncio.create_task(self._request(assignment, *request)) for request in requests]
        self._requests.update(tasks)
        if tasks and patience:
            await asyncio.wait(tasks, timeout=patience)
        for task in [task for task in self._requests if task.done()]:
            self._requests.remove(task)
            task.result()

    async def _request(self, assignment: Any, node: int, request: Any) -> None:
        try:
            await self._fetcher._proc_fetch_request(assignment, node, request)
        finally:
            self._fetcher._in_flight.discard(node)


class _IdleFetcher(Fetcher):  # type: ignore[misc]
    def _get_actions_per_node(self, assignment: Any) -> tuple[Any, ...]:
        """No fetch, no reset, no timeout, no call for metadata and nothing else to wait for."""
        return [], {}, None, False, []
