"""Starting the contenders, and reading their CPU time and memory from outside."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import psutil

from herdless.errors import HerdlessError
from herdless.stack.child import Child, without_settings

HERDLESS = Path(sys.executable).with_name("herdless")
PATIENCE = 1800
MEGABYTE = 1e6

Command = Sequence[object]


@dataclass(frozen=True)
class Running:
    child: Child
    command: Command
    log: Path

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if (self.child.status is not None and not condition()) or time.monotonic() > deadline:
                raise self.failure()
            time.sleep(0.02)

    def wait_for_line(self, start: str) -> None:
        self.wait_until(lambda: f"\n{start}" in "\n" + self.log.read_text())

    def output(self) -> str:
        """Once it has ended well."""
        self.wait_until(lambda: self.child.status == 0)
        return self.log.read_text()

    def failure(self) -> HerdlessError:
        return HerdlessError(f"{' '.join(map(str, self.command))[-300:]} failed:\n{self.log.read_text()[-3000:]}")


@contextmanager
def running(command: Command, folder: Path, variables: Mapping[str, str] = {}) -> Iterator[Running]:
    """The process and its children end with the block, or with us however we end."""
    with NamedTemporaryFile(dir=folder, suffix=".log") as log:
        child = Child(list(map(str, command)), log, folder, without_settings() | dict(variables))
        try:
            yield Running(child, command, Path(log.name))
        finally:
            child.kill()


def run(command: Command, folder: Path, variables: Mapping[str, str] = {}) -> str:
    with running(command, folder, variables) as process:
        return process.output()


def timed(command: Command, folder: Path, variables: Mapping[str, str] = {}) -> dict[str, float]:
    """The `wall` and `cpu` seconds and peak `megabytes` of a whole process."""
    output = run([sys.executable, "-I", Path(__file__).with_name("stopwatch.py"), *command], folder, variables)
    return json.loads(output.splitlines()[-1])


def cpu_seconds(pid: int, *, descendants: bool = True) -> float:
    """Of a process and its descendants, running or ended."""
    total = 0.0
    for process in _family(pid) if descendants else [psutil.Process(pid)]:
        with suppress(psutil.NoSuchProcess):
            used = process.cpu_times()
            total += used.user + used.system + used.children_user + used.children_system
    return total


def peak_megabytes(pid: int) -> float:
    """The sum of the highest resident sizes of a process and its running descendants."""
    reports = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in _family(pid))
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", reports))) * 1024 / MEGABYTE


def _family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]
