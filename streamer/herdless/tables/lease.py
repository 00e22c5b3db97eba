"""The right to do a job that one process at a time should do. It ends a few seconds after its holder dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis.lock import Lock

from herdless.tables.connection import REDIS_ERRORS, Client

LEASE_SECONDS = 6.0


@contextmanager
def lease(client: Client, key: str, patience: float = 0, seconds: float = LEASE_SECONDS) -> Iterator[Lock | None]:
    """None if another process still has it after `patience` seconds. A holder that is frozen for `seconds` loses it."""
    lock = client.lock(key, timeout=seconds, thread_local=False)
    if not lock.acquire(blocking_timeout=patience):
        yield None
        return
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(LEASE_SECONDS / 3):
            with suppress(*REDIS_ERRORS):
                lock.reacquire()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield lock
    finally:
        ended.set()
        with suppress(*REDIS_ERRORS):
            lock.release()
