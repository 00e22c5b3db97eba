"""The round of chores. One that fails is tried again, and holds up no other."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

from redis.lock import Lock

from herdless.admin.pinning import restore_pins
from herdless.admin.progress import Progress
from herdless.admin.tidying import tidy
from herdless.errors import HerdlessError
from herdless.kafka.producer import BatchProducer
from herdless.kafka.topics import Topics
from herdless.settings.worker import Settings
from herdless.tables.control import REBUILDING
from herdless.tables.lease import lease
from herdless.tables.placement import Phase, Placement
from herdless.tables.reader import TableReader
from herdless.worker.health import Health
from herdless.worker.upkeep.placing import Placer
from herdless.worker.upkeep.rolling import roll_when_due

PAUSE, BUSY_PAUSE = 2.0, 0.25
ROLL_INTERVAL, TIDY_INTERVAL = 10.0, 600.0


def keep_up(settings: Settings) -> NoReturn:
    health, chores = Health(), None
    while True:
        busy = False
        try:
            with health.watching("Upkeep"):
                chores = chores or Chores(settings, health)
                busy = asyncio.run(chores.do())
        except HerdlessError as error:
            health.fail("Upkeep", error)
        time.sleep(BUSY_PAUSE if busy else PAUSE)


class Chores:
    def __init__(self, settings: Settings, health: Health) -> None:
        self.settings, self._health = settings, health
        self.tables, self.topics = TableReader.connect(settings.connection), Topics(settings.connection)
        self._progress: Progress | None = None
        self._rolled_at = self._tidied_at = -math.inf

    async def do(self) -> bool:
        """Whether one is under way."""
        control, connection = self.tables.control, self.settings.connection
        with lease(self.tables.client, control.key("upkeep")) as held:
            if not held or self.tables.replaced():
                return False
            chores: dict[str, Callable[[BatchProducer], Awaitable[None]]] = {
                "Restoring pins": self._restore_pins,
                "Ending the rebuild": self._end_rebuild,
                "Placing records": lambda producer: self._place(producer, held),
                "Rolling segments": self._roll,
                "Dropping old tables": self._tidy,
            }
            for name, chore in chores.items():
                producer = BatchProducer(connection, f"{connection.prefix}.upkeep")
                try:
                    with self._health.watching(name):
                        await chore(producer)
                except HerdlessError as error:
                    self._health.fail(name, error)
                finally:
                    await producer.close()
        return REBUILDING in control.flags() or Placement.load(control).phase is not Phase.SETTLED

    async def _restore_pins(self, _: BatchProducer) -> None:
        restore_pins(self.tables, self.topics, self.settings.scoring)

    async def _end_rebuild(self, _: BatchProducer) -> None:
        if REBUILDING in self.tables.control.flags():
            self._progress = self._progress or Progress(self.tables, self.topics)
            if self._progress.unread():
                return
            self.tables.control.lower_flag(REBUILDING)
        self._progress = None

    async def _place(self, producer: BatchProducer, held: Lock) -> None:
        before = Placement.load(self.tables.control)
        after = await Placer(self.tables, self.topics, producer).next(before)
        if after is not before and held.owned():
            after.store(self.tables.control)

    async def _roll(self, producer: BatchProducer) -> None:
        if time.monotonic() - self._rolled_at > ROLL_INTERVAL:
            await roll_when_due(self.tables, self.topics, producer)
            self._rolled_at = time.monotonic()

    async def _tidy(self, _: BatchProducer) -> None:
        if time.monotonic() - self._tidied_at > TIDY_INTERVAL and tidy(self.tables, self.topics):
            self._tidied_at = time.monotonic()
