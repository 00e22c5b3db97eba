"""The unit of a worker's work. In each round, every agent gets all that was fetched for it as one event."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Protocol

from aiokafka import TopicPartition


@dataclass
class Fetch:
    """All the records of one partition from offset `start` up to `stop`. Offsets have gaps, so there may be none."""

    start: int
    stop: int
    end: int
    """Where the partition ended when it was last heard of."""
    records: list[Any]
    size: int
    """Of the records, uncompressed, in bytes."""

    def extend(self, later: Fetch) -> None:
        self.records += later.records
        self.stop, self.end, self.size = later.stop, later.end, self.size + later.size


@dataclass
class Round:
    partitions: list[TopicPartition]
    """Those of the agent's topics that this worker has."""
    fetches: dict[TopicPartition, Fetch]
    done: asyncio.Future[bool] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    """Whether the agent has more to do at once."""


class Stage(Protocol):
    """The work of one agent."""

    name: str
    topics: list[str]

    def positions(self) -> dict[TopicPartition, int]:
        """The next offset that it needs, in each partition that it is ready for."""

    async def process(self, round_: Round) -> bool:
        """Whether it has more to do at once."""

    def reset(self) -> None:
        """Forget all that is not stored in Redis."""
