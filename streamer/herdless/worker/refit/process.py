"""The refit process. Every worker has one, and a lease in Redis lets one of them work at a time."""

import asyncio
import logging
import os
import threading
import time

import msgspec
from msgspec.structs import replace
from numba.core.event import install_timer

from herdless.engine.scoring.model_set import ModelSet
from herdless.events.times import next_version
from herdless.kafka.partitioning import by_partition
from herdless.kafka.producer import BatchProducer, Record
from herdless.settings.worker import Settings
from herdless.tables.connection import REDIS_ERRORS
from herdless.tables.control import REBUILDING
from herdless.tables.fits import Fit, Fits
from herdless.tables.in_force import InForce
from herdless.tables.lease import lease
from herdless.tables.placement import Phase, Placement
from herdless.tables.reader import TableReader
from herdless.worker.children import Parent
from herdless.worker.health import Health
from herdless.worker.refit.fitting import fit_models
from herdless.worker.upkeep.chores import keep_up

POLL_INTERVAL = 0.25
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
    threading.Thread(target=keep_up, args=[parent.settings], daemon=True).start()
    refitter, health = Refitter(parent.settings), Health()
    while True:
        with health.watching("Refit"):
            refitter.poll()
        time.sleep(POLL_INTERVAL)


class Refitter:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tables = TableReader.connect(settings.connection)
        self._fingerprint = InForce.of(settings).digest
        self._busy_at = time.monotonic()

    def poll(self) -> None:
        stored = InForce.load(self.tables.client, self.settings.connection.prefix)
        outdated = self.tables.replaced() or (stored and stored.digest != self._fingerprint)
        if outdated or REBUILDING in self.tables.control.flags():
            return
        fit, placement = self.tables.fits.latest(), Placement.load(self.tables.control)
        misplaced = fit.version and placement.phase is not Phase.SETTLED and fit.placed != placement.step
        if self._due(fit) or fit.published != fit.version or misplaced:
            # The lease only spares double work: what keeps a stale refit out is the commit.
            with lease(self.tables.client, self.tables.control.key("lease")) as held:
                if held and self._due(self.tables.fits.latest()):
                    self._refit()
                if held:
                    asyncio.run(self._publish())

    def _due(self, fit: Fit) -> bool:
        tables = self.tables
        if tables.fits.requested() > fit.request:
            return True
        if fit.settings not in ("", self._fingerprint) and not fit.failure:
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
        tables, began, compiling = self.tables, time.monotonic(), [0.0]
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
            with install_timer("numba:compiler_lock", compiling.append):
                models, crowd = fit_models(tables, held, self.settings.scoring, self.settings.recommending, version)
            fit = replace(fit, version=version, changes=states.changes, events=states.events, failure=None)
            fit = replace(fit, settings=self._fingerprint)
            log.info("Refitted %d categories in %.1f s", len(models.categories), time.monotonic() - began)
        except REDIS_ERRORS:
            raise
        except Exception as error:
            log.exception("The refit failed, so the old models stay")
            fit = replace(fit, failure=f"{type(error).__name__}: {error}")
        # The next refit waits in proportion to this one's length, and will not have to compile again.
        seconds = time.monotonic() - began - sum(compiling)
        fit = replace(fit, attempts=0, request=request, ended=tables.control.clock(), seconds=seconds)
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
            keys, sent = sorted({*fit.topic_keys, *models.categories}), next_version(fit.record_version)
            fits.commit(fit := replace(fit, topic_keys=keys, sent=sent))
            values = {r["category"]: msgspec.json.encode(r) for r in models.records(self.tables.scale, sent)}
            records: list[Record] = [(name.encode(), values.get(name), None) for name in fit.topic_keys]
            placement = Placement.load(self.tables.control)
            await producer.send(by_partition(connection.topic("models"), placement.partitions("models"), records))
            fits.commit(replace(fit, published=fit.version, topic_keys=list(values), placed=placement.step))
        finally:
            await producer.close()
