"""What the private Kafka and Redis have in common: a folder, a port, a log and a life cycle."""

import os
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Self

from herdless.errors import HerdlessError
from herdless.stack.child import Child

START_SECONDS = 300
QUOTED_LINES = 12


class Server(ABC):
    """As a context manager, it is started on entry and stopped on exit."""

    name: ClassVar[str]
    started_line: ClassVar[bytes]
    """What it logs once it serves. Unlike a probe, this needs no credentials and cannot come from another server."""
    variables: ClassVar[dict[str, str]] = {}

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder.absolute()
        self.port = port
        self.log = self.folder / "server.log"
        self._child: Child | None = None

    @abstractmethod
    def prepare(self) -> list[str | Path]:
        """Make the folder fit to start from, and return the command line to run in it."""

    @property
    def pid(self) -> int:
        if self._child is None:
            raise RuntimeError(f"{self.name} has not been started")
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.status is None

    def start(self) -> Self:
        """Start from the data in the folder, if any, and return once it serves."""
        self.folder.mkdir(parents=True, exist_ok=True)
        command = self.prepare()
        with self.log.open("wb") as output:
            self._child = Child(command, output, self.folder, os.environ | self.variables)
        deadline = time.monotonic() + START_SECONDS
        try:
            while self.started_line not in self.log.read_bytes():
                if not self.running or time.monotonic() > deadline:
                    raise self.failure("did not start")
                time.sleep(0.02)
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self) -> None:
        if self._child:
            self._child.stop()

    def kill(self) -> None:
        if self._child:
            self._child.kill()

    def failure(self, what: str) -> HerdlessError:
        lines = self.log.read_text(errors="replace").splitlines()
        messages = [f"  {line}" for line in lines if not line.startswith("\t")]  # Java indents its stack frames.
        return HerdlessError("\n".join([f"{self.name} {what}. The end of {self.log}:", *messages[-QUOTED_LINES:]]))

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
