"""How workers that were started with different settings come to use the same."""

from herdless.settings.worker import Settings
from herdless.tables.control import Heartbeat
from herdless.tables.in_force import InForce
from herdless.tables.reader import TableReader


class Agreement:
    """Settings stay in force while any worker that was started with them is alive. Then the next worker's take over."""

    def __init__(self, settings: Settings) -> None:
        self._own = self.in_force = InForce.of(settings)
        self._vacant = True
        """Whether no such worker was seen last time. After an outage of Redis none is, until they report again."""

    def review(self, tables: TableReader) -> None:
        prefix, stored = tables.deployment.prefix, InForce.load(tables.client, tables.deployment.prefix)
        held = stored and (stored == self._own or any(h.settings == stored.digest for h in tables.control.heartbeats()))
        if stored is None or (self._vacant and not held):
            (stored := self._own).store(tables.client, prefix)
        self.in_force, self._vacant = stored, not held

    def describe(self, heartbeat: Heartbeat) -> None:
        heartbeat.settings, heartbeat.overruled = self._own.digest, self._own.flags_unlike(self.in_force)
