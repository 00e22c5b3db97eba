"""herdless with default settings, on a Redis of its own and on input topics that others may read too."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec

from benchmarks.harness.bench import Bench
from benchmarks.harness.broker import KINDS
from benchmarks.harness.processes import HERDLESS, Running, cpu_seconds, peak_megabytes, running
from benchmarks.harness.workload import Counts, Events, Shape, count, generate, standing
from herdless.admin.waiting import Waiter
from herdless.cli.options import environment
from herdless.errors import HerdlessError
from herdless.kafka.topics import Topics
from herdless.settings.service import ConnectionSettings
from herdless.stack.cache import console
from herdless.stack.ports import free_port
from herdless.tables.connection import connect
from herdless.tables.deployment import Deployment
from herdless.tables.reader import TableReader


class Score(msgspec.Struct, gc=False):
    item_id: str
    histogram: list[int]


decode_score = msgspec.json.Decoder(Score).decode


class Service(ExitStack):
    def __init__(self, bench: Bench, source: str, **settings: Any) -> None:
        super().__init__()
        self.bench, self.broker = bench, bench.broker
        prefix, self.redis = self.enter_context(bench.prefix()), self.enter_context(bench.redis())
        topics = tuple((kind, f"{source}.{kind}") for kind in KINDS)
        settings = {"redis": self.redis.url, "prefix": prefix, "topics": topics} | settings
        self.connection = ConnectionSettings(self.broker.address, **settings)
        self.variables = environment(self.connection)
        self.client = self.enter_context(connect(self.connection))
        self.workers: list[Running] = []

    def start_worker(self) -> int:
        """Give its HTTP port."""
        port = free_port()
        command = [HERDLESS, "worker", "--http-port", port]
        self.workers.append(self.enter_context(running(command, self.bench.folder, self.variables)))
        console.print(f"  a worker starts as process {self.workers[-1].child.pid}")
        return port

    def tables(self) -> TableReader:
        self.workers[0].wait_until(lambda: Deployment.load(self.client, self.connection.prefix))
        return TableReader(self.client, Deployment.require(self.client, self.connection.prefix))

    def settle(self) -> None:
        """What `herdless status --wait` does."""

        def check_workers(_: str) -> None:
            for worker in self.workers:
                if worker.child.status is not None:
                    raise worker.failure()

        tables = self.tables()
        with Topics(self.connection) as topics:
            self.workers[0].wait_until(lambda: len(topics.internal()) == 2)
            Waiter(tables, check_workers).until_settled(topics)

    def cpu(self) -> dict[str, float]:
        """Seconds so far. `cpu` is what counts as herdless's: the workers, their children and Redis."""
        pids = [worker.child.pid for worker in self.workers]
        workers, redis = sum(map(cpu_seconds, pids)), cpu_seconds(self.redis.pid)
        agents = [cpu_seconds(pid, descendants=False) for pid in pids]
        return {
            "cpu": workers + redis,
            "agents_cpu": sum(agents),
            "busiest_cpu": max(agents, default=0),
            "children_cpu": workers - sum(agents),
            "redis_cpu": redis,
            "broker_cpu": cpu_seconds(self.broker.pid),
        }

    def backfill(self, events: Events, workers: int = 1) -> dict[str, float]:
        """Start workers, time them until all is published, and check the counts against all `events` so far."""
        began, before = time.time(), self.cpu()
        for _ in range(workers):
            self.start_worker()
        self.settle()
        figures = {"wall": time.time() - began} | {name: used - before[name] for name, used in self.cpu().items()}
        figures["megabytes"] = max(peak_megabytes(worker.child.pid) for worker in self.workers)
        self.stop_workers()
        facts = standing(events)
        figures["redis_bytes"] = self.client.info("memory")["used_memory"] / facts["rating"].count()
        return figures | self._check(count(facts), began)

    def stop_workers(self) -> None:
        while self.workers:
            self.workers.pop().child.stop()

    def _check(self, expected: Counts, began: float) -> dict[str, float]:
        """Give the seconds until the last score had its final histogram and its final model, and the lists sent."""
        histograms, counted_at, scored_at = {}, 0, 0
        for value, sent in self.broker.read(self.connection.topic("scores"), "value", "timestamp"):
            score, scored_at = decode_score(value), max(scored_at, sent)
            if histograms.get(score.item_id) != score.histogram:
                histograms[score.item_id], counted_at = score.histogram, max(counted_at, sent)
        pages = TableReader.connect(self.connection).scan_activity()
        events = {
            name: length for page in pages for name, length in zip(page.names, page.lengths.tolist(), strict=True)
        }
        if Counts(histograms, events) != expected:
            raise HerdlessError("herdless's counts differ from the independent calculation")
        lists = self.broker.read(self.connection.topic("recommendations"), "key", "timestamp")
        if {user.decode() for user, _ in lists} != events.keys():
            raise HerdlessError("herdless did not publish recommendations for every user")
        return {
            "counted_wall": counted_at / 1000 - began,
            "scored_wall": scored_at / 1000 - began,
            "lists": sum(sent / 1000 >= began for _, sent in lists),
        }


@contextmanager
def inputs(bench: Bench, events: Events) -> Iterator[str]:
    """The prefix of new input topics that hold these events."""
    with bench.prefix() as source:
        bench.broker.create_inputs(source)
        bench.broker.produce(source, events)
        yield source


def backfill(bench: Bench, source: str, events: Events, workers: int = 1) -> dict[str, float]:
    with Service(bench, source) as service:
        return service.backfill(events, workers) | {"events": len(events)}


def warm_up(bench: Bench) -> None:
    """An install's first worker compiles its kernels, once."""
    with inputs(bench, events := generate(Shape().times(0.02))) as source:
        backfill(bench, source, events)
