"""Keeping work that can wait to a share of the worker's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    def __init__(self) -> None:
        self._began = self._cost = 0.0

    def allows(self, share: float) -> bool:
        """Whether another step now would keep this kind of work within its share of the time."""
        return share > 0 and time.monotonic() - self._began >= self._cost / share

    @contextmanager
    def spending(self) -> Iterator[None]:
        self._began = time.monotonic()
        yield
        self._cost = time.monotonic() - self._began
