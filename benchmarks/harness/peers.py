"""Installing the peers, apart from herdless's own environment, and running their counting jobs."""

import hashlib
import json
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness.bench import Bench
from benchmarks.harness.broker import Broker
from benchmarks.harness.processes import Command, cpu_seconds, peak_megabytes, run, running
from benchmarks.harness.report import Figures
from benchmarks.harness.workload import Counts, Events, count
from herdless.errors import HerdlessError
from herdless.stack.cache import cached
from herdless.stack.jars import class_path, download, parse_pins

PEERS = Path(__file__).parents[1] / "peers"
REQUIREMENTS = PEERS / "requirements.txt"
STREAMS_JARS = parse_pins((PEERS / "jars.txt").read_text())


def python(bench: Bench) -> Path:
    """The interpreter of the peers' environment."""

    def install(folder: Path) -> None:
        uv = [sys.executable, "-m", "uv"]
        run([*uv, "venv", "--clear", "--python", sys.executable, folder], bench.folder)
        run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, "-r", REQUIREMENTS], bench.folder)

    return cached(_folder(bench, REQUIREMENTS), "the peers", install) / "bin/python"


@dataclass(frozen=True)
class Job:
    """A counting job. It is given the broker, its own name, its inputs' prefix and the number of updates to make."""

    command: Command
    decode: Callable[[bytes], list[int]] = json.loads
    warms_up: bool = False

    def run(self, bench: Bench, source: str, events: Events) -> Figures:
        """Time it until it has committed, then check its state as its changelog topics hold it."""
        broker, updates = bench.broker, updates_of(events)
        with bench.prefix() as name, bench.scratch() as folder:
            began, own, brokers = time.monotonic(), 0.0, cpu_seconds(broker.pid)
            with running([*self.command, broker.address, name, source, updates], folder) as process:
                pid = process.child.pid
                if self.warms_up:
                    process.wait_for_line("warm")
                    began, own, brokers = time.monotonic(), cpu_seconds(pid), cpu_seconds(broker.pid)
                process.wait_for_line("done")
                figures = {
                    "wall": time.monotonic() - began,
                    "cpu": cpu_seconds(pid) - own,
                    "broker_cpu": cpu_seconds(broker.pid) - brokers,
                    "megabytes": peak_megabytes(pid),
                    "events": len(events),
                }
            if self._counts(broker, name) != count(events):
                raise HerdlessError(f"the counts of {self.command[-1]} differ from the independent calculation")
        return figures

    def _counts(self, broker: Broker, name: str) -> Counts:
        histograms, events = {}, Counter[str]()
        for topic in set(broker.topics(name, "changelog")) - set(broker.topics("warming")):
            for key, value in dict(broker.read(topic, "key", "value")).items():
                # Each framework wraps the id in a key of its own making.
                owner, counts = re.findall(rb"[iu]\d+", key)[0].decode(), self.decode(value)
                if owner.startswith("i"):
                    histograms[owner] = counts
                else:
                    events[owner] += counts[0]
        return Counts(histograms, dict(events))


def updates_of(events: Events) -> int:
    """One for each event's user, and one for each rating's item."""
    return len(events) + events["rating"].count()


def python_job(bench: Bench, script: str) -> Job:
    return Job([python(bench), PEERS / script])


def kafka_streams(bench: Bench) -> Job:
    downloads, source, java = bench.options.downloads, PEERS / "Counts.java", bench.broker.java
    jars = cached(
        _folder(bench, PEERS / "jars.txt"),
        "Kafka Streams",
        lambda folder: download(STREAMS_JARS, downloads.maven_repository, folder),
    )
    path = os.pathsep.join([str(bench.folder), str(jars / "*"), class_path(downloads)])
    run([java.with_name("javac"), "-proc:none", "-cp", path, "-d", bench.folder, source], bench.folder)
    # The serial collector spends the least CPU, and a large heap lets it run seldom.
    options = ["-Xms2g", "-Xmx2g", "-XX:+UseSerialGC", "-XX:+UseCompactObjectHeaders"]
    options += ["--enable-native-access=ALL-UNNAMED", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    command = [java, *options, f"-Djava.io.tmpdir={bench.folder}", "-cp", path, source.stem]
    return Job(command, lambda value: np.frombuffer(value, ">i4").tolist(), warms_up=True)


def _folder(bench: Bench, pins: Path) -> Path:
    return bench.options.downloads.cache_dir / f"peers-{hashlib.sha256(pins.read_bytes()).hexdigest()[:8]}"
