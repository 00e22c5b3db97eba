"""The refit process. Every worker has one, and a lease in Redis lets one of them work at a time."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace

from herdless.engine.scoring.model_set import ModelSet
from herdless.events.texts import keys_of
from herdless.events.times import next_version
from herdless.kafka.producer import BatchProducer, Record
from herdless.settings.worker import Settings
from herdless.tables.connection import REDIS_ERRORS
from herdless.tables.control import REBUILDING
from herdless.tables.fits import Fit, Fits
from herdless.tables.reader import TableReader
from herdless.worker.children import Parent
from herdless.worker.health import Health
from herdless.worker.refit.fitting import fit_models

POLL_INTERVAL = 0.25
LEASE_SECONDS = 6.0
GROWTH = 1.25
"""A site that has grown by this factor is refitted without waiting for the interval."""
REST = 5
"""Between refits that nobody asked for lies at least this many times the length of the last."""
CALM = 1.5
"""Seconds without a backlog before such a refit: one in the middle of a backfill would be wasted."""
MAX_DELAY = 20
"""The most intervals for which a refit waits on the rescoring that the last one began."""
BACKLOG_ITEMS = 5000
MAX_ATTEMPTS = 3

log = logging.getLogger(__name__)


def main(parent: Parent) -> None:
    os.nice(10)
    refitter, health = Refitter(parent.settings), Health()
    while True:
        with health.watching("Refit"):
            refitter.poll()
        time.sleep(POLL_INTERVAL)


class Refitter:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tables = TableReader.connect(settings.connection)
        self._fingerprint = repr((settings.scoring, settings.recommending))
        self._unread: Callable[[], str | None] | None = None
        self._busy_at = time.monotonic()

    def poll(self) -> None:
        if REBUILDING in self.tables.control.flags():
            return self._end_rebuild_when_read()
        fit = self.tables.fits.latest()
        if self._due(fit) or fit.published != fit.version:
            with self._lease() as held:
                if held and self._due(self.tables.fits.latest()):
                    self._refit()
                if held:
                    asyncio.run(self._publish())

    def _due(self, fit: Fit) -> bool:
        tables = self.tables
        if tables.fits.requested() > fit.request:
            return True
        states, rested = tables.states(), tables.control.clock() - fit.ended
        if states.changes == fit.changes and fit.settings in ("", self._fingerprint):
            self._busy_at = time.monotonic()
            return False
        interval = max(self.settings.worker.refit_interval, REST * fit.seconds)
        # Idle users are refreshed only once every item has been rescored, so refits must not outrun that.
        if any(state.swept != fit.version for state in states.items) and rested < MAX_DELAY * interval:
            return False
        if fit.version and rested >= interval:
            return True
        if fit.failure:
            return rested >= self.settings.worker.refit_interval
        busy = (
            any(heartbeat.backlog or heartbeat.trouble for heartbeat in tables.control.heartbeats())
            or tables.unpublished("items") > BACKLOG_ITEMS
        )
        if busy or not states.changes > states.events > 0:
            self._busy_at = time.monotonic()
        calm = time.monotonic() - self._busy_at > CALM
        return calm and states.events >= GROWTH * fit.events and rested >= max(1, REST * fit.seconds)

    def _refit(self) -> None:
        """A refit that fails keeps the old models, and says why."""
        tables, began = self.tables, time.monotonic()
        fits = Fits(tables.client, tables.deployment)
        fit, request, states = fits.claim(), fits.requested(), tables.states()
        version, models, crowd = next_version(fit.version), None, None
        fits.commit(replace(fit, attempts=fit.attempts + 1))
        try:
            if fit.attempts >= MAX_ATTEMPTS:
                raise ChildProcessError(
                    f"{fit.attempts} refits in a row were cut short; is their process out of memory?"
                )
            held = fits.scores() or ModelSet.default(self.settings.scoring)
            models, crowd = fit_models(tables, held, self.settings.scoring, self.settings.recommending, version)
            fit = replace(fit, version=version, changes=states.changes, events=states.events, failure=None)
            fit = replace(fit, settings=self._fingerprint)
            log.info("Refitted %d categories in %.1f s", len(models.categories), time.monotonic() - began)
        except REDIS_ERRORS:
            raise
        except Exception as error:
            log.exception("The refit failed, so the old models stay")
            fit = replace(fit, failure=f"{type(error).__name__}: {error}")
        fit = replace(fit, attempts=0, request=request, ended=tables.control.clock(), seconds=time.monotonic() - began)
        fits.commit(fit, models, crowd)

    async def _publish(self) -> None:
        connection = self.settings.connection
        producer, fits = (
            BatchProducer(connection, f"{connection.prefix}.models"),
            Fits(self.tables.client, self.tables.deployment),
        )
        try:
            # Fence first and read second, so that nothing older can follow what we send.
            await producer.start()
            fit, models = fits.claim(), fits.scores() or ModelSet.default(self.settings.scoring)
            fits.commit(fit := replace(fit, topic_keys=sorted({*fit.topic_keys, *models.categories})))
            values = {r["category"]: msgspec.json.encode(r) for r in models.records(self.tables.scale, fit.version)}
            records: list[Record] = [(name.encode(), values.get(name), None) for name in fit.topic_keys]
            await producer.send(await producer.address(connection.topic("models"), keys_of(fit.topic_keys), records))
            fits.commit(replace(fit, published=fit.version, topic_keys=list(values)))
        finally:
            await producer.close()

    def _end_rebuild_when_read(self) -> None:
        # Imported here because kafka-python is large, and nothing else in this process needs it.
        from herdless.admin.progress import Progress
        from herdless.kafka.topics import Topics

        self._unread = self._unread or Progress(self.tables, Topics(self.settings.connection)).unread
        if not self._unread():
            self.tables.control.lower_flag(REBUILDING)

    @contextmanager
    def _lease(self) -> Iterator[bool]:
        """It only spares double work: what keeps a stale refit out is the commit."""
        lock = self.tables.client.lock(self.tables.control.key("lease"), timeout=LEASE_SECONDS, thread_local=False)
        if not lock.acquire(blocking=False):
            yield False
            return
        ended = threading.Event()

        def renew() -> None:
            with suppress(*REDIS_ERRORS):
                while not ended.wait(LEASE_SECONDS / 3):
                    lock.reacquire()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield True
        finally:
            ended.set()
            with suppress(*REDIS_ERRORS):
                lock.release()
