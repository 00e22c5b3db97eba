"""Keeping work that can wait to a share of the worker's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    def __init__(self) -> None:
        self._began = self._cost = 0.0

    def allows(self, share: float, interval: float = 0) -> bool:
        """Whether another step now would keep this kind of work within its share of the time, and this far apart."""
        return share > 0 and time.monotonic() - self._began >= max(self._cost / share, interval)

    @contextmanager
    def spending(self) -> Iterator[None]:
        self._began = time.monotonic()
        yield
        self._cost = time.monotonic() - self._began
