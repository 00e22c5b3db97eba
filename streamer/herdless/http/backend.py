"""Work on the tables, kept off the event loop so that health and metrics answer whatever Redis does."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

from herdless.errors import HerdlessError, InputError
from herdless.http.errors import RequestError, busy, unavailable
from herdless.http.session import FRESH, OutdatedError, Session
from herdless.settings.worker import Settings
from herdless.tables.connection import REDIS_ERRORS

MOST_WAITING = 256

log = logging.getLogger(__name__)


class Lane:
    """A thread with a bounded queue."""

    def __init__(self, carries: str, room: int) -> None:
        self._carries, self._room = carries, room
        self._thread = ThreadPoolExecutor(1)

    async def run[T](self, job: Callable[[], T]) -> T:
        if not self._room:
            raise busy(self._carries)
        self._room -= 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, job)
        finally:
            self._room += 1


class Backend:
    """After any failure of Redis, requests are refused at once until `keep_up` has a new session."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.session: Session | None = None
        self.trouble = "the worker is starting"
        """Why there is no session, while there is none."""
        self._quick, self._slow = Lane("requests waiting", MOST_WAITING), Lane("costly requests waiting", 16)
        self._upkeep = Lane("upkeep", 1)

    async def quick[T](self, job: Callable[[Session], T]) -> T:
        """For a few milliseconds' work. Such jobs take turns, so they may use the session's caches."""

        def attended(session: Session) -> T:
            session.attend()
            return job(session)

        return await self._run(self._quick, attended)

    async def slow[T](self, job: Callable[[Session], T]) -> T:
        """For work that quick jobs should not queue behind."""
        await self._run(self._quick, Session.attend)
        return await self._run(self._slow, job)

    async def keep_up(self) -> NoReturn:
        while True:
            try:
                with suppress(RequestError):
                    if self.session is None:
                        self.session = await asyncio.to_thread(self._guarded, lambda: Session(self.settings))
                    await self._run(self._quick, Session.keep_up)
                    await self._run(self._upkeep, Session.prepare_recommender)
            except Exception:
                log.exception("The HTTP server cannot read the tables")
                self.session, self.trouble = None, "the tables cannot be read; see the worker's log"
                await asyncio.sleep(5)
            await asyncio.sleep(FRESH)

    async def _run[T](self, lane: Lane, job: Callable[[Session], T]) -> T:
        self._require_session()
        # The session may be lost while the job waits, and then it must not wait for Redis as well.
        return await lane.run(lambda: self._guarded(lambda: self._on_current(job)))

    def _on_current[T](self, job: Callable[[Session], T]) -> T:
        """No request fails because a rebuild has switched the tables."""
        try:
            return job(self._require_session())
        except OutdatedError:
            self.session = Session(self.settings)
            return job(self.session)

    def _require_session(self) -> Session:
        if session := self.session:
            return session
        raise unavailable(self.trouble)

    def _guarded[T](self, job: Callable[[], T]) -> T:
        try:
            return job()
        except InputError:
            raise
        except HerdlessError as error:
            self.trouble = str(error)
        except REDIS_ERRORS as error:
            self.trouble = f"Redis does not answer ({error})"
        self.session = None
        raise unavailable(self.trouble)
