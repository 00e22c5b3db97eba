"""One run of the benchmark: its options, its scratch folder and its servers."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness.broker import Broker
from benchmarks.harness.report import Figures, Runs, number
from herdless.settings.stack import DownloadSettings
from herdless.stack.cache import console
from herdless.stack.kafka import KafkaServer
from herdless.stack.ports import free_port
from herdless.stack.redis import RedisServer

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/bench"


@dataclass(frozen=True)
class Options:
    size: float
    repeat: int | None
    alone: bool
    downloads: DownloadSettings


class Bench(ExitStack):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options, self.size = options, options.size
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="herdless-bench-")))

    @cached_property
    def broker(self) -> Broker:
        server = KafkaServer(self.folder / "kafka", free_port(), self.options.downloads)
        self.callback(server.kill)
        return Broker(server.start())

    @contextmanager
    def redis(self) -> Iterator[RedisServer]:
        """A new one, so that its memory and CPU are those of one deployment."""
        with self.scratch() as folder:
            server = RedisServer(folder, free_port(), self.options.downloads)
            try:
                yield server.start()
            finally:
                server.kill()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    @contextmanager
    def prefix(self) -> Iterator[str]:
        """A new name. Topics that contain it are deleted afterwards."""
        name = f"bench{secrets.token_hex(4)}"
        yield name
        self.broker.delete(name)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.size))

    def interleave(self, contenders: Mapping[str, Callable[[], Figures]], usual: int) -> Runs:
        """Run the contenders in turn, `usual` times over unless the options say otherwise."""
        runs: Runs = {name: [] for name in contenders}
        for _ in range(self.options.repeat or usual):
            for name, contender in contenders.items():
                runs[name].append(figures := contender())
                console.print(f"  {name}: " + ", ".join(f"{what} {number(value)}" for what, value in figures.items()))
        return runs
