"""A worker, run as a child process."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import IO

from herdless.errors import HerdlessError
from herdless.settings.http import HttpSettings
from herdless.stack.child import Child, without_settings
from herdless.stack.ports import LOOPBACK

QUIET_SECONDS = 30
"""A starting worker's log is held back this long, so that our line is the first to say "ready"."""
STOP_SECONDS = 15


class WorkerEnded(HerdlessError):
    def __init__(self, status: int) -> None:
        how = f"was ended by signal {-status}" if status < 0 else f"stopped with status {status}; see its message above"
        super().__init__(f"The worker {how}.")
        self.exit_status = max(status, 1)


class WorkerProcess:
    """`variables` are all of its settings: it inherits none. It logs to `log`, which `check` copies to our stderr."""

    def __init__(self, variables: Mapping[str, str], http: HttpSettings, log: IO[bytes]) -> None:
        # -P keeps the current folder, and any module in it, off the import path.
        command = [sys.executable, "-P", "-m", "herdless.cli.main", "worker"]
        self._child = Child(command, log, environment=without_settings() | dict(variables))
        self._log, self._relayed = log, 0
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(http.http_host, http.http_host)
        self._address = f"[{host}]:{http.http_port}" if ":" in host else f"{host}:{http.http_port}"
        self.url = f"http://{self._address}"

    def wait_until_ready(self) -> None:
        quiet_until = time.monotonic() + QUIET_SECONDS
        while not self._ready():
            if self._child.status is not None or time.monotonic() > quiet_until:
                self.check()
            time.sleep(0.05)

    def check(self) -> None:
        """Pass on what it has logged, and raise if it has ended."""
        status = self._child.status
        while text := os.pread(self._log.fileno(), 1 << 16, self._relayed):
            self._relayed += len(text)
            sys.stderr.buffer.write(text)
            sys.stderr.flush()
        if status is not None:
            raise WorkerEnded(status)

    def stop(self) -> None:
        self._child.stop(STOP_SECONDS)

    def _ready(self) -> bool:
        try:
            with closing(HTTPConnection(self._address, timeout=5)) as connection:
                connection.request("GET", "/health/ready")
                return connection.getresponse().status == 200
        except OSError, HTTPException:
            return False
