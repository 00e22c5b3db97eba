"""Fetching schemas beside the agents' work, so that a registry's outage holds up only the topics that need it."""

import asyncio

from herdless.errors import UnreachableError
from herdless.sources.reading import Lacking, fetch
from herdless.worker.health import Health

PATIENCE, RETRY_PAUSE = 2.0, 1.0


class SchemaLookups:
    def __init__(self, health: Health | None) -> None:
        """With no `health` to report to, it waits for each answer, and raises in an outage."""
        self._health = health
        self._running: dict[str, asyncio.Task[None]] = {}

    @property
    def waiting(self) -> set[str]:
        """The topics that are not to be read for now."""
        return {topic for topic, task in self._running.items() if not task.done()}

    async def fetch(self, topic: str, lacking: Lacking) -> bool:
        """Whether the schemas are there. If not, it goes on trying, and the topic is `waiting`."""
        if not self._health:
            await asyncio.to_thread(fetch, lacking)
            return True
        task = self._running[topic] = asyncio.create_task(self._persist(self._health, topic, lacking))
        await asyncio.wait([task], timeout=PATIENCE)
        if not task.done():
            return False
        task.result()
        return True

    async def _persist(self, health: Health, topic: str, lacking: Lacking) -> None:
        part = f"Schemas of {topic}"
        while True:
            try:
                await asyncio.to_thread(fetch, lacking)
                return health.recover(part)
            except UnreachableError as error:
                health.fail(part, error)
                await asyncio.sleep(RETRY_PAUSE)
