"""How workers that were started with different settings come to use the same."""

from herdless.settings.worker import Settings
from herdless.tables.control import Heartbeat
from herdless.tables.in_force import InForce
from herdless.tables.reader import TableReader

HOLD_SECONDS = 20
"""How long a worker's settings stay in force after it falls silent. It may only be busy, or about to start again."""


class Agreement:
    """Settings stay in force while any worker that was started with them is alive. Then the next worker's take over."""

    def __init__(self, settings: Settings) -> None:
        self._own = self.in_force = InForce.of(settings)
        self._prefix = settings.connection.prefix
        self._hold = f"{self._prefix}:settings-held"
        self._vacant = True
        """Whether no such worker was seen last time. After an outage of Redis none is, until they report again."""

    def review(self, tables: TableReader) -> None:
        stored = InForce.load(tables.client, self._prefix)
        held = stored is not None and (stored == self._own or self._is_held(stored, tables))
        if stored is None or (self._vacant and not held):
            (stored := self._own).store(tables.client, self._prefix)
        if stored == self._own:
            tables.client.set(self._hold, 1, ex=HOLD_SECONDS)
        self.in_force, self._vacant = stored, not held

    def leave(self, tables: TableReader) -> None:
        if self.in_force == self._own:
            tables.client.delete(self._hold)

    def describe(self, heartbeat: Heartbeat) -> None:
        heartbeat.settings, heartbeat.overruled = self._own.digest, self._own.flags_unlike(self.in_force)

    def _is_held(self, stored: InForce, tables: TableReader) -> bool:
        digests = {heartbeat.settings for heartbeat in tables.control.heartbeats()}
        return stored.digest in digests or bool(tables.client.exists(self._hold))
