"""A deployment whose workers can be trapped, killed and frozen."""

import os
import signal
import sys
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import psutil
from kafka.errors import KafkaError

from herdless.admin.progress import Progress
from herdless.cli.options import environment
from herdless.errors import UnreachableError
from herdless.kafka.topics import Topics
from herdless.stack.child import Child
from herdless.stack.ports import LOOPBACK, free_port
from herdless.tables.connection import REDIS_ERRORS
from tests.chaos.traps import FOLDER_VARIABLE, Trap
from tests.support.servers import wait_until
from tests.support.site import LiveSite, is_ready

ROOT = Path(__file__).parents[2]
# Short lists keep the recommendations topic small enough to read back whole.
FLAGS = ("--list-items", 3, "--list-options", 1)


class Worker(Child):
    def __init__(self, log, flags, variables):
        port = free_port()
        self.url, self.log = f"http://{LOOPBACK}:{port}", log
        command = [sys.executable, "-P", "-m", "tests.chaos.launcher", "worker", "--http-port", port, *flags]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HERDLESS_")}
        with log.open("wb") as output:
            super().__init__(list(map(str, command)), output, log.parent, inherited | variables)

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

    @cached_property
    def reader(self):
        return self.tables()

    @cached_property
    def topics(self):
        return self.enter_context(Topics(self.connection))

    def add_worker(self):
        self._started += 1
        worker = Worker(self.folder / f"worker-{self._started}.log", self._flags, self._variables)
        self.callback(worker.kill)
        self.workers.append(worker)
        return worker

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
        pid = wait_until(trap.victim, "a worker to reach the trap")
        return next(worker for worker in self.workers if worker.pid == pid)

    def wait_for(self, condition, what):
        """While a server is away, the answer counts as no. No worker may end meanwhile."""

        def attempt():
            for worker in self.workers:
                assert worker.status is None, f"a worker ended with {worker.status}:\n{worker.log.read_text()}"
            with suppress(UnreachableError, KafkaError, *REDIS_ERRORS):
                return condition()

        return wait_until(attempt, what)

    def wait_until_ready(self):
        self.wait_for(lambda: all(map(is_ready, self.workers)), "every worker to be ready")

    def catch_up(self):
        """Wait until all that Kafka holds now is in the tables, and its scores are published."""
        progress = Progress(self.reader, self.topics)
        self.wait_for(lambda: not progress.unread(), "the events to be stored")
        self.wait_for(lambda: not progress.unpublished("items"), "the scores to be published")


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
