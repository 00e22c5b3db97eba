"""The processes behind `up` and `demo`: started in order, watched, and stopped in reverse."""

import signal
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from filelock import FileLock, Timeout

from herdless.errors import HerdlessError
from herdless.settings.http import HttpSettings
from herdless.settings.service import ConnectionSettings
from herdless.settings.stack import DownloadSettings, StackSettings
from herdless.stack.kafka import KafkaServer
from herdless.stack.ports import require_free
from herdless.stack.redis import RedisServer
from herdless.stack.server import Server
from herdless.stack.worker import WorkerProcess


class LocalStack(ExitStack):
    """Inside this context, Ctrl-C, SIGTERM and SIGHUP all end the block quietly. A second one hurries the stopping."""

    def __init__(self) -> None:
        super().__init__()
        self._servers: list[Server] = []
        self._workers: list[WorkerProcess] = []
        self._patient = self._signalled = False

    def __enter__(self) -> Self:
        self.push(lambda kind, *_: kind is KeyboardInterrupt)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup ignores it.
            signal.signal(signal.SIGHUP, self._on_signal)
        return self

    def stop_only_at_checks(self) -> None:
        """From now on the first signal waits for `check`: kafka-python swallows or hangs on an interrupt inside it."""
        self._patient = True

    def _on_signal(self, *_: object) -> None:
        first, self._signalled = not self._signalled, True
        if not (first and self._patient):
            raise KeyboardInterrupt

    def claim(self, folder: Path) -> None:
        """Make the data folder, and keep other stacks out of it."""
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.enter_context(FileLock(folder / "lock", blocking=False))
        except Timeout:
            raise HerdlessError(
                f"{folder} is in use by another `herdless up`. Stop that one, or choose another --data-dir."
            ) from None
        except OSError as error:
            raise HerdlessError(f"Cannot keep data in {folder}: {error.strerror}. Choose another --data-dir.") from None

    def start_servers(self, settings: StackSettings, downloads: DownloadSettings) -> ConnectionSettings:
        require_free(settings.kafka_port, "--kafka-port")
        require_free(settings.redis_port, "--redis-port")
        redis = RedisServer(settings.data_dir / "redis", settings.redis_port, downloads)
        kafka = KafkaServer(settings.data_dir / "kafka", settings.kafka_port, downloads)
        self._servers += [self.enter_context(redis), self.enter_context(kafka)]
        return ConnectionSettings(kafka=kafka.address, redis=redis.url)

    def start_worker(self, variables: Mapping[str, str], http: HttpSettings) -> str:
        """Return the address of its dashboard, once it can take events."""
        worker = WorkerProcess(variables, http, self.enter_context(TemporaryFile()))  # noqa: SIM115
        self.callback(worker.stop)
        self._workers.append(worker)
        worker.wait_until_ready()
        return worker.url

    def check(self) -> None:
        """Raise if a process has ended. Call this often: it also passes on the worker's log."""
        if self._signalled:
            raise KeyboardInterrupt
        for server in self._servers:
            if not server.running:
                raise server.failure("stopped unexpectedly")
        for worker in self._workers:
            worker.check()
