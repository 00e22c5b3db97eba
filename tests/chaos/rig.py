"""A deployment whose workers can be trapped, killed and frozen."""

import os
import signal
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import psutil
from kafka.errors import KafkaError

from herdless.admin.progress import Progress
from herdless.cli.options import environment
from herdless.errors import UnreachableError
from herdless.kafka.topics import Topics
from herdless.stack.child import Child, without_settings
from herdless.stack.ports import LOOPBACK, free_port
from herdless.tables.connection import REDIS_ERRORS, connect
from herdless.tables.deployment import Deployment
from herdless.tables.reader import TableReader
from tests.chaos.traps import FOLDER_VARIABLE, Trap
from tests.support.site import LiveSite, is_ready

ROOT = Path(__file__).parents[2]
PATIENCE = 600
"""Seconds. It only ends a wait that would be for ever."""
# Short lists keep the recommendations topic small enough to read back whole.
FLAGS = ("--list-items", 3, "--list-options", 1)


class Command(Child):
    def __init__(self, log, module, arguments, variables):
        self.log = log
        command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
        with log.open("wb") as output:
            super().__init__(command, output, log.parent, without_settings() | variables)


class Worker(Command):
    def __init__(self, log, flags, variables):
        port = free_port()
        self.url = f"http://{LOOPBACK}:{port}"
        super().__init__(log, "tests.chaos.launcher", ["worker", "--http-port", port, *flags], variables)

    def processes(self):
        """The agents' process, then its children."""
        process = psutil.Process(self.pid)
        return [process, *process.children()]

    def signal(self, number):
        os.kill(self.pid, number)


class Rig(LiveSite):
    """`flags` and `variables` go to every worker."""

    def __init__(self, folder, shards, flags=(), variables=None, **settings):
        super().__init__(folder, **settings)
        self.workers, self._started = [], 0
        self.traps = folder / "traps"
        self.traps.mkdir()
        self._flags = "--shards", shards, *FLAGS, *flags
        self._variables = {FOLDER_VARIABLE: str(self.traps), "PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
        self._variables |= environment(self.connection) | (variables or {})

    @property
    def reader(self):
        """Of the tables that are in use now."""
        deployment = self.wait_for(lambda: Deployment.require(self._redis, self.connection.prefix), "Redis")
        return TableReader(self._redis, deployment)

    @cached_property
    def _redis(self):
        return self.enter_context(connect(self.connection))

    @cached_property
    def topics(self):
        return self.enter_context(Topics(self.connection))

    def add_worker(self):
        self._started += 1
        worker = Worker(self.folder / f"worker-{self._started}.log", self._flags, self._variables)
        self.callback(worker.kill)
        self.workers.append(worker)
        return worker

    def start_rebuild(self, shards=None):
        self._started += 1
        arguments = ["rebuild", *(["--shards", shards] if shards else [])]
        rebuild = Command(self.folder / f"rebuild-{self._started}.log", "herdless.cli.main", arguments, self._variables)
        self.callback(rebuild.kill)
        return rebuild

    def remove(self, worker):
        """Ask it to end, as an orchestrator does."""
        self.workers.remove(worker)
        worker.signal(signal.SIGTERM)
        worker.wait(10)
        assert worker.status == 0, f"status {worker.status} 10 s after SIGTERM:\n{worker.log.read_text()}"
        worker.kill()

    def arm(self, step, action):
        return Trap(self.traps, step).arm(action)

    def victim_of(self, trap):
        pid = self.wait_for(trap.victim, "a worker to reach the trap")
        return next(worker for worker in self.workers if worker.pid == pid)

    def wait_for(self, condition, what):
        """While a server is away, the answer counts as no. No worker may end meanwhile."""
        deadline, answer = time.monotonic() + PATIENCE, None
        while time.monotonic() < deadline:
            ended = [worker for worker in self.workers if worker.status is not None]
            try:
                if answer := condition():
                    return answer
            except (UnreachableError, KafkaError, *REDIS_ERRORS) as error:
                answer = error
            assert not ended, f"a worker ended with {ended[0].status}:\n{ended[0].log.read_text()}"
            time.sleep(0.2)
        raise AssertionError(f"gave up waiting for {what}, at {answer!r}")

    def wait_until_ready(self):
        self.wait_for(lambda: all(map(is_ready, self.workers)), "every worker to be ready")

    def catch_up(self):
        """Wait until all that Kafka holds now is in the tables, and its scores are published."""
        progress = None

        def caught_up():
            nonlocal progress
            if progress is None or progress.tables.replaced():
                progress = Progress(self.reader, self.topics)
            if unread := progress.unread():
                raise UnreachableError(unread)
            return not progress.unpublished("items")

        self.wait_for(caught_up, "the events to be stored and their scores published")


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
