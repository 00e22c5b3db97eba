"""What keeps a worker from working, part by part."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka.errors import KafkaError

from herdless.errors import DeniedError, HerdlessError, UnreachableError
from herdless.tables.connection import REDIS_ERRORS
from herdless.tables.shard import FencedError

STEADY = 2.0
"""Seconds without an error after which a part counts as working again."""
_EXPECTED = (*REDIS_ERRORS, KafkaError, UnreachableError, DeniedError, FencedError, TimeoutError)

log = logging.getLogger(__name__)


class Health:
    def __init__(self) -> None:
        self._troubles: dict[str, str] = {}
        self._failed_at: dict[str, float] = {}
        self.failures = 0

    @property
    def trouble(self) -> str | None:
        return "; ".join(f"{part}: {reason}" for part, reason in list(self._troubles.items())) or None

    @contextmanager
    def watching(self, part: str) -> Iterator[None]:
        """Note and swallow any error that trying again may cure. One that needs an operator is raised."""
        try:
            yield
        except Exception as raised:
            error: BaseException = raised
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, HerdlessError) and not isinstance(error, UnreachableError | DeniedError):
                raise error from None
            self.fail(part, error)
        else:
            # A part that fails on real work succeeds in between, while it only opens its shards again.
            if time.monotonic() - self._failed_at.get(part, 0) > STEADY:
                self.recover(part)

    def fail(self, part: str, error: BaseException) -> None:
        self.failures += 1
        self._failed_at[part] = time.monotonic()
        reason = str(error) or type(error).__name__
        if self._troubles.get(part) != reason:
            log.warning("%s: %s. Trying again.", part, reason, exc_info=None if isinstance(error, _EXPECTED) else error)
        self._troubles[part] = reason

    def recover(self, part: str) -> None:
        if self._troubles.pop(part, None):
            log.info("%s: working again", part)
