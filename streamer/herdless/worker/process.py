"""One worker: three Faust agents in this process, and a child process each for refits and for HTTP."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Mapping
from typing import Any, NoReturn

from aiokafka import TopicPartition

from herdless.errors import HerdlessError, UnreachableError
from herdless.kafka.brokers import client_options
from herdless.kafka.topics import Topics
from herdless.memory import suit_batches
from herdless.settings.worker import Settings
from herdless.tables.connection import REDIS_ERRORS
from herdless.tables.control import Heartbeat
from herdless.tables.deployment import Deployment
from herdless.worker.agents.ingest import Ingest
from herdless.worker.agents.items import ItemAgent
from herdless.worker.agents.users import UserAgent
from herdless.worker.children import Subprocess
from herdless.worker.consumer.app import build_app
from herdless.worker.consumer.rounds import Fetch, Stage
from herdless.worker.consumer.transport import crashed
from herdless.worker.context import Context
from herdless.worker.health import Health
from herdless.worker.startup import check_topics, open_tables

STOP_SECONDS = 8.0
HEARTBEAT_INTERVAL = 0.5
WATCH_INTERVAL = 2.0

log = logging.getLogger(__name__)


class _RebuiltError(Exception):
    """The deployment has moved on to new tables, and the worker must start afresh."""


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.health = settings, Health()
        self.stages: list[Stage] = []
        self.consumer_options: dict[str, Any] = client_options(settings.connection) | {
            "group_id": settings.connection.prefix,
            "session_timeout_ms": round(settings.worker.session_timeout * 1000),
        }
        self._context: Context | None = None
        self._http = Subprocess("herdless.http.server", settings)
        self._refitter = Subprocess("herdless.worker.refit.process", settings)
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
        if self._app:
            # Leaving the group spares the other workers the session timeout.
            await asyncio.wait([asyncio.create_task(self._app.stop())], timeout=STOP_SECONDS / 2)
        return error

    def begin_round(self, fetches: Mapping[TopicPartition, Fetch]) -> bool:
        assert self._context
        self._context.load.observe(fetches, self._context.topics.inputs)
        with self.health.watching("Redis"):
            self._context.look()
            return not self._stopped.done()
        return False

    def release(self, stage: Stage) -> None:
        stage.reset()
        self.health.recover(stage.name.capitalize())

    async def _work(self) -> None:
        self._context = context = await self._connect()
        self.stages = [Ingest(context), UserAgent(context), ItemAgent(context)]
        self._app = build_app(self)
        gc.freeze()
        deployment = context.tables.deployment
        log.info("Working on %s, scale %s, %d shards", deployment.prefix, deployment.scale, deployment.shards)
        await asyncio.gather(self._app.start(), self._refitter.keep_running(), self._watch(context))

    async def _connect(self) -> Context:
        while True:
            try:
                return await asyncio.to_thread(self._open)
            except (UnreachableError, *REDIS_ERRORS) as error:
                self.health.fail("Start", error)
                await asyncio.sleep(1)

    def _open(self) -> Context:
        topics = Topics(self.settings.connection)
        try:
            context = Context(self.settings, open_tables(self.settings, topics), topics)
        except Exception:
            topics.close()
            raise
        self.health.recover("Start")
        return context

    async def _watch(self, context: Context) -> None:
        """Notice what no agent would: Kafka gone, a topic deleted, the tables lost or rebuilt, Faust crashed."""
        while True:
            await asyncio.sleep(WATCH_INTERVAL)
            if crashed(self._app):
                raise HerdlessError("the Kafka consumer has crashed; see the log above")
            with self.health.watching("Kafka"):
                await asyncio.to_thread(self._check_deployment, context)

    def _check_deployment(self, context: Context) -> None:
        tables = context.tables
        try:
            check_topics(tables, context.topics)
        finally:
            # A rebuild deletes the old topics, so this reason goes before the other.
            if tables.replaced():
                current = Deployment.require(tables.client, tables.deployment.prefix)
                current.check(self.settings.scoring.scale, self.settings.worker.shards)
                self._stopped.get_loop().call_soon_threadsafe(self.stop, _RebuiltError())
                raise UnreachableError("the tables have been rebuilt")

    async def _report(self) -> None:
        name = f"{socket.gethostname()}-{os.getpid()}"
        while True:
            heartbeat = Heartbeat(name, time.time(), self._trouble(), retries=self.health.failures)
            if context := self._context:
                heartbeat.lag, heartbeat.backlog = context.load.lag, context.load.backlog
                heartbeat.shards = len(self.stages[-1].positions())
                heartbeat.accepted, heartbeat.refused = dict(context.accepted), dict(context.refused)
                heartbeat.published = dict(context.published)
            self._http.tell(heartbeat)
            if context:
                with self.health.watching("Redis writes"):
                    context.tables.control.report(heartbeat)
            await asyncio.sleep(HEARTBEAT_INTERVAL)

    def _trouble(self) -> str | None:
        if trouble := self.health.trouble:
            return trouble
        if not (self._app and self._app.rebalancing_count) or self._app.rebalancing:
            return "waiting for its partitions"
        opened = sum(len(stage.positions()) for stage in self.stages)
        return "opening its shards" if opened < len(self._app.consumer.assignment()) else None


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
    if isinstance(error, _RebuiltError):
        log.info("The tables have been rebuilt; starting afresh")
        os.execv(sys.executable, sys.orig_argv)
    if isinstance(error, HerdlessError):
        log.error("%s", error)
        os._exit(error.exit_status)
    if error:
        log.error("The worker failed", exc_info=error)
        os._exit(1)
    log.info("Stopped")
    os._exit(0)
