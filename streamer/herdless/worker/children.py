"""A worker's child processes. Each reads its settings from its standard input, and ends when that closes.

So a child cannot outlive a worker, even one that was killed, and no secret is on a command line.
"""

import asyncio
import importlib
import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import NoReturn

from herdless.errors import HerdlessError
from herdless.settings.worker import Settings
from herdless.tables.control import Heartbeat
from herdless.worker.log_format import configure_logs

SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that has prometheus_client keep its counts in a folder, where any process can sum them."""

log = logging.getLogger("herdless")


class Parent:
    """In a child: the worker's settings and its latest heartbeat."""

    def __init__(self) -> None:
        self.settings: Settings = pickle.load(sys.stdin.buffer)
        self.heartbeat = Heartbeat("")
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> NoReturn:
        try:
            while True:
                self.heartbeat = pickle.load(sys.stdin.buffer)
        finally:
            os._exit(0)


class Subprocess:
    """Runs `main(parent)` of a module in a process of its own, again if it dies."""

    def __init__(self, module: str, settings: Settings) -> None:
        self._module, self._settings = module, settings
        self._process: asyncio.subprocess.Process | None = None
        self._ended = False

    async def keep_running(self, variables: Mapping[str, str] = {}) -> None:
        while True:
            command = sys.executable, "-P", "-m", __name__, self._module
            self._process = await asyncio.create_subprocess_exec(
                *command, stdin=asyncio.subprocess.PIPE, env={**os.environ, **variables}
            )
            self.tell(self._settings)
            status = await self._process.wait()
            if self._ended:
                return
            log.warning("%s ended with status %d, and starts again", self._module, status)
            await asyncio.sleep(1)

    def tell(self, message: Settings | Heartbeat) -> None:
        pipe = self._process and self._process.stdin
        if pipe and not pipe.is_closing() and not pipe.transport.get_write_buffer_size():
            pipe.write(pickle.dumps(message))

    async def end(self) -> None:
        self._ended = True
        if self._process and self._process.returncode is None:
            self._process.kill()
            await self._process.wait()


class HttpProcesses:
    """As many as `--http-processes` asks for, used like one `Subprocess`."""

    def __init__(self, settings: Settings) -> None:
        self._all = [Subprocess("herdless.http.server", settings) for _ in range(settings.http.http_processes)]

    async def keep_running(self) -> None:
        if len(self._all) == 1:
            return await self._all[0].keep_running()
        with TemporaryDirectory(prefix="herdless-metrics-", ignore_cleanup_errors=True) as folder:
            await asyncio.gather(*(each.keep_running({SHARED_METRICS: folder}) for each in self._all))

    def tell(self, heartbeat: Heartbeat) -> None:
        for each in self._all:
            each.tell(heartbeat)

    async def end(self) -> None:
        await asyncio.gather(*(each.end() for each in self._all))


def _run() -> None:
    # Ctrl-C reaches the whole process group, and it is the worker that decides when its children end.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = Parent()
    configure_logs(parent.settings.worker.log_format)
    try:
        importlib.import_module(sys.argv[1]).main(parent)
    except HerdlessError as error:
        log.error("%s", error)
    except Exception:
        log.exception("%s failed", sys.argv[1])
    # The listening thread holds the lock of standard input, on which an orderly exit would wait.
    os._exit(1)


if __name__ == "__main__":
    _run()
