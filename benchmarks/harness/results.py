"""Each section's latest measurements, with what they were made on, as JSON files."""

import os
import platform
import re
import subprocess
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Self

import msgspec
import psutil

from benchmarks.harness.bench import ROOT, Bench
from benchmarks.harness.peers import REQUIREMENTS, STREAMS_JARS
from benchmarks.harness.report import Runs
from herdless.stack.jars import KAFKA_VERSION
from herdless.stack.programs import JAVA, REDIS, find_program

LIBRARIES = ("faust-streaming", "aiokafka", "redis", "msgspec", "numpy", "polars")


class Result(msgspec.Struct):
    runs: Runs
    seconds: float
    size: float
    date: str
    commit: str
    hardware: str
    versions: str

    @classmethod
    def of(cls, bench: Bench, runs: Runs, seconds: float) -> Self:
        commit = _says("git", "-C", ROOT, "rev-parse", "--short", "HEAD").strip()
        return cls(runs, seconds, bench.size, str(datetime.now(UTC).date()), commit, _hardware(), _versions(bench))

    def save(self, folder: Path, section: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{section}.json").write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def load_results(folder: Path) -> dict[str, Result]:
    return {file.stem: msgspec.json.decode(file.read_bytes(), type=Result) for file in folder.glob("*.json")}


def _hardware() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    blas = " ".join(f"{name}={value}" for name, value in sorted(os.environ.items()) if name.startswith("OPENBLAS_"))
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {processor[0]}, {memory:.0f} GiB, {platform.system()}, with `{blas}`"


def _versions(bench: Bench) -> str:
    java, redis = (
        re.findall(r"\d+(?:\.\d+)*", _says(find_program(program, bench.options.downloads), "--version"))[0]
        for program in (JAVA, REDIS)
    )
    ours = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    pins = [*REQUIREMENTS.read_text().split(), *(f"{jar.artifact}=={jar.version}" for jar in STREAMS_JARS)]
    return (
        f"Python {platform.python_version()}, Kafka {KAFKA_VERSION}, Java {java}, Redis {redis}. "
        f"herdless {version('herdless')} with {ours}. The peers' environment: {', '.join(pins).replace('==', ' ')}"
    )


def _says(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout
