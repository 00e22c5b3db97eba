"""What a worker's agents share: settings, tables, the latest word from Redis, and counters."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from herdless.events.batches import Erasures
from herdless.kafka.producer import BatchProducer
from herdless.kafka.topics import Offsets, Topics
from herdless.settings.worker import Settings
from herdless.tables.connection import refuse_eviction
from herdless.tables.generations import Generations
from herdless.tables.placement import Placement
from herdless.tables.reader import TableReader
from herdless.tables.view import View
from herdless.worker.consumer.rounds import Fetch

LOOK_INTERVAL, POLICY_INTERVAL = 0.25, 2.0
SLOW_ROUND = 0.25
BACKLOG_EVENTS, BACKLOG_BYTES = 50_000, 4 << 20


@dataclass
class Load:
    """How much is coming in, which decides what must wait."""

    lag: int = 0
    """Input records yet to be read."""
    backlog: bool = False
    pressed: bool = False
    """Whether the last round took so long that scores are getting late."""
    last_record: float = 0
    last_round: float = 0

    def begin_round(self, inputs: Iterable[Fetch]) -> None:
        now = time.monotonic()
        self.pressed, self.last_round = now - self.last_round > SLOW_ROUND and self.last_record == self.last_round, now
        self.lag = sum(fetch.end - fetch.start for fetch in inputs)
        self.backlog = self.lag > BACKLOG_EVENTS

    def observe(self, fetches: Collection[Fetch]) -> None:
        """Those of one agent's turn."""
        self.backlog |= sum(fetch.size for fetch in fetches) > BACKLOG_BYTES
        if any(fetch.records for fetch in fetches):
            self.last_record = self.last_round

    def share(self, usual: float) -> float:
        """The share of the time left to work that can wait, given its usual share while events arrive."""
        return 1 if self.idle else usual / 5 if self.pressed else usual

    @property
    def idle(self) -> bool:
        return self.last_round - self.last_record > 0.3


class Context:
    def __init__(self, settings: Settings, tables: TableReader, topics: Topics) -> None:
        self.settings, self.tables, self.topics = settings, tables, topics
        self.view = View(tables, settings.scoring, settings.recommending)
        self.flags: set[str] = set()
        self.placement = Placement.load(tables.control)
        self.replaced = False
        """Whether the deployment has moved on to other tables, or lost these."""
        self.load = Load()
        self.accepted: Counter[str] = Counter()
        self.refused: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.published: Counter[str] = Counter()
        self._looked_at = self._policy_checked_at = 0.0

    def look(self) -> None:
        """Catch up with what other processes have stored. Raises while writing would make Redis evict."""
        if time.monotonic() - self._policy_checked_at > POLICY_INTERVAL:
            refuse_eviction(self.tables.client)
            self._policy_checked_at = time.monotonic()
        if time.monotonic() - self._looked_at > LOOK_INTERVAL:
            self.replaced, self.flags = self.tables.replaced(), self.tables.control.flags()
            self.placement = Placement.load(self.tables.control)
            self.view.refresh()
            self._looked_at = time.monotonic()

    def producer(self, transactional_id: str | None = None) -> BatchProducer:
        """Agents write to Kafka only through these, so that a rebuild can run them beside the live ones."""
        return BatchProducer(self.settings.connection, transactional_id)

    def erase_elsewhere(self, erasures: Erasures) -> None:
        """From the tables that the last rebuild has kept as a way back."""
        deployment = self.tables.deployment
        Generations(self.tables.client, deployment.prefix).erase_from_previous(deployment, erasures)

    async def starts(self, topics: list[str]) -> Offsets:
        return await asyncio.to_thread(self.topics.starts, topics)

    async def ends(self, topics: list[str]) -> Offsets:
        return await asyncio.to_thread(self.topics.ends, topics)
