"""The last few minutes of all workers' throughput, lag and dead letters."""

import time
from collections import deque

import msgspec

from herdless.tables.control import Control, Heartbeat

INTERVAL = 2.0
KEPT = 150


class Sample(msgspec.Struct):
    """All workers together at one `time`, in epoch seconds."""

    time: float
    events_per_second: float
    lag: int
    dead_letters: int


class Traffic:
    def __init__(self, control: Control) -> None:
        self.samples: deque[Sample] = deque(maxlen=KEPT)
        self._control, self._due = control, 0.0
        self._last: dict[str, Heartbeat] = {}

    def sample(self) -> bool:
        """Take a sample if one is due, and say whether it was."""
        if time.monotonic() < self._due:
            return False
        heartbeats = self._control.heartbeats()
        rate = sum(_rate(self._last.get(heartbeat.worker, heartbeat), heartbeat) for heartbeat in heartbeats)
        lag = sum(heartbeat.lag for heartbeat in heartbeats)
        self.samples.append(Sample(round(time.time(), 1), round(rate, 1), lag, self._control.dead_letters()))
        self._last, self._due = {heartbeat.worker: heartbeat for heartbeat in heartbeats}, time.monotonic() + INTERVAL
        return True


def _rate(before: Heartbeat, after: Heartbeat) -> float:
    """A worker that restarts under the same name counts from 0 again."""
    events = sum(after.accepted.values()) - sum(before.accepted.values())
    return max(events, 0) / (after.time - before.time) if after.time > before.time else 0
