"""One worker: three Faust agents in this process, and a child process each for refits and for HTTP."""

import asyncio
import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

from aiokafka import TopicPartition

from herdless.errors import DeniedError, HerdlessError, UnreachableError
from herdless.kafka.brokers import client_options
from herdless.kafka.topics import Topics
from herdless.memory import suit_batches
from herdless.settings.worker import Settings
from herdless.tables.connection import REDIS_ERRORS
from herdless.tables.control import REBUILDING, Heartbeat
from herdless.tables.in_force import InForce
from herdless.worker.agents.ingest import Ingest
from herdless.worker.agents.items import ItemAgent
from herdless.worker.agents.users import UserAgent
from herdless.worker.agreement import Agreement
from herdless.worker.children import HttpProcesses, Subprocess
from herdless.worker.consumer.app import build_app
from herdless.worker.consumer.rounds import Fetch, Stage
from herdless.worker.consumer.transport import crashed
from herdless.worker.context import Context
from herdless.worker.health import Health
from herdless.worker.refusing import RefusalStreaks
from herdless.worker.startup import check_topics, open_tables

STOP_SECONDS = 8.0
HEARTBEAT_INTERVAL = 0.5
WATCH_INTERVAL = 2.0
STALLED_SECONDS = 60.0
REFITTER = "herdless.worker.refit.process"

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.health = settings, Health()
        self.stages: list[Stage] = []
        self.consumer_options: dict[str, Any] = client_options(settings.connection) | {
            "group_id": settings.connection.prefix,
            "session_timeout_ms": round(settings.worker.session_timeout * 1000),
        }
        self._name = f"{socket.gethostname()}-{os.getpid()}"
        self._context: Context | None = None
        self._agreement, self._streaks = Agreement(settings), RefusalStreaks()
        self._http = HttpProcesses(settings)
        self._refitter = Subprocess(REFITTER, settings)
        self._stopped: asyncio.Future[BaseException | None] = asyncio.get_running_loop().create_future()
        self._app: Any = None

    def stop(self, error: BaseException | None = None) -> None:
        if not self._stopped.done():
            self._stopped.set_result(error)

    async def run(self) -> BaseException | None:
        """Work until stopped, and give the reason. Stopping at any instant is safe, so it never waits for long."""
        tasks = [asyncio.create_task(job) for job in (self._http.keep_running(), self._report(), self._work())]
        for task in tasks:
            task.add_done_callback(lambda task: self.stop(None if task.cancelled() else task.exception()))
        error = await self._stopped
        for task in tasks:
            task.cancel()
        await asyncio.gather(self._http.end(), self._refitter.end())
        if self._context:
            with suppress(*REDIS_ERRORS):
                self._context.tables.control.withdraw(self._name)
                self._agreement.leave(self._context.tables)
        if self._app:
            # Leaving the group spares the other workers the session timeout.
            await asyncio.wait([asyncio.create_task(self._app.stop())], timeout=STOP_SECONDS / 2)
        return error

    @property
    def alone(self) -> bool:
        assert self._context
        return len(self.stages[-1].positions()) == self._context.tables.deployment.shards

    def observe(self, stage: Stage, fetches: Mapping[TopicPartition, Fetch]) -> None:
        assert self._context
        if stage is self.stages[0]:
            self._context.load.begin_round(fetches.values())
        self._context.load.observe(fetches.values())

    def can_work(self) -> bool:
        assert self._context
        with self.health.watching("Redis"):
            self._context.look()
            return not (self._stopped.done() or self._context.replaced)
        return False

    def release(self, stage: Stage) -> None:
        stage.reset()
        self.health.recover(stage.name.capitalize())

    async def _work(self) -> None:
        """The HTTP process goes on serving while the rest starts afresh."""
        while True:
            earlier, self._context = self._context, await self._connect()
            if earlier:
                await asyncio.to_thread(earlier.topics.close)
            await self._work_on(self._context)
            log.info("The tables or the settings in force have changed; starting afresh")

    async def _work_on(self, context: Context) -> None:
        self.stages = [Ingest(context, self.health), UserAgent(context), ItemAgent(context)]
        self._app, self._refitter = build_app(self), Subprocess(REFITTER, context.settings)
        self._streaks = RefusalStreaks()
        gc.freeze()
        deployment = context.tables.deployment
        log.info("Working on %s, scale %s, %d shards", deployment.prefix, deployment.scale, deployment.shards)
        refitting = asyncio.create_task(self._refitter.keep_running())
        await asyncio.gather(self._app.start(), self._watch(context))
        refitting.cancel()
        await asyncio.gather(self._refitter.end(), self._app.stop())
        for stage in self.stages:
            self.release(stage)
        self._app = None
        gc.unfreeze()

    async def _connect(self) -> Context:
        while True:
            try:
                return await asyncio.to_thread(self._open)
            except (UnreachableError, DeniedError, *REDIS_ERRORS) as error:
                # At the first start, a refusal most likely means a wrong setting.
                if isinstance(error, DeniedError) and not self._context:
                    raise
                self.health.fail("Start", error)
                await asyncio.sleep(1)

    def _open(self) -> Context:
        topics = Topics(self.settings.connection)
        try:
            tables = open_tables(self.settings, topics)
            if self._context and self._context.replaced:
                # Redis may have gone back to before a rebuild, and these tables be behind what has been published.
                tables.control.raise_flag(REBUILDING)
            self._agreement.review(tables)
            if overruled := InForce.of(self.settings).flags_unlike(self._agreement.in_force):
                log.warning("Other workers have other settings, which stay in force: ignoring %s", ", ".join(overruled))
            context = Context(self._agreement.in_force.applied_to(self.settings), tables, topics)
        except Exception:
            topics.close()
            raise
        self.health.recover("Start")
        return context

    async def _watch(self, context: Context) -> None:
        """Notice what no agent would: Kafka gone, a topic deleted, Faust crashed. Return once it is outdated."""
        while not context.replaced and self._agreement.in_force == InForce.of(context.settings):
            await asyncio.sleep(WATCH_INTERVAL)
            if crashed(self._app):
                raise HerdlessError("the Kafka consumer has crashed; see the log above")
            with self.health.watching("Kafka"):
                await asyncio.to_thread(self._check_deployment, context)

    def _check_deployment(self, context: Context) -> None:
        context.replaced = context.tables.replaced()
        if not context.replaced:
            self._agreement.review(context.tables)
            check_topics(context.tables, context.topics)

    async def _report(self) -> None:
        while True:
            heartbeat = self._heartbeat()
            if context := self._context:
                heartbeat.lag, heartbeat.backlog = context.load.lag, context.load.backlog
                heartbeat.shards = len(self.stages[-1].positions()) if self.stages else 0
                heartbeat.accepted, heartbeat.refused = dict(context.accepted), dict(context.refused)
                heartbeat.published, heartbeat.skipped = dict(context.published), dict(context.skipped)
                heartbeat.refusing = self._streaks.kinds(context.accepted, context.refused)
            self._http.tell(heartbeat)
            if context:
                with self.health.watching("Redis writes"):
                    context.tables.control.report(heartbeat)
            await asyncio.sleep(HEARTBEAT_INTERVAL)

    def _heartbeat(self) -> Heartbeat:
        heartbeat = Heartbeat(self._name, time.time(), self._trouble(), retries=self.health.failures)
        self._agreement.describe(heartbeat)
        return heartbeat

    def _trouble(self) -> str | None:
        if trouble := self.health.trouble:
            return trouble
        if not (self._app and self._app.rebalancing_count) or self._app.rebalancing:
            return "waiting for its partitions"
        opened = sum(len(stage.positions()) for stage in self.stages)
        if opened < len(self._app.consumer.assignment()):
            return "opening its shards"
        stalled = self._context and time.monotonic() - self._context.load.last_round > STALLED_SECONDS
        return "its agents have had no turn for a minute" if stalled else None


def run_worker(settings: Settings) -> NoReturn:
    async def main() -> NoReturn:
        worker, loop = Worker(settings), asyncio.get_running_loop()

        def on_signal(*_: object) -> None:
            # The loop may be waiting for a Redis that does not answer, so the deadline has a thread of its own.
            threading.Timer(STOP_SECONDS, os._exit, [0]).start()
            loop.call_soon_threadsafe(worker.stop)

        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, on_signal)
        _exit(await worker.run())

    suit_batches()
    asyncio.run(main())


def _exit(error: BaseException | None) -> NoReturn:
    """At once: Faust's thread may still be waiting for a Kafka that does not answer."""
    if isinstance(error, HerdlessError):
        log.error("%s", error)
        os._exit(error.exit_status)
    if error:
        log.error("The worker failed", exc_info=error)
        os._exit(1)
    log.info("Stopped")
    os._exit(0)
