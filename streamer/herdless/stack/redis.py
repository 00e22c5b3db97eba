"""A private Redis."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from herdless.settings.stack import DownloadSettings
from herdless.stack.ports import LOOPBACK
from herdless.stack.programs import REDIS, find_program
from herdless.stack.server import Server

DURABLE = {
    "appendonly": "yes",
    "save": "",
    "maxmemory-policy": "noeviction",
    # The tables are mostly hashes, so compressing them in each rewrite of the log would cost much and save little.
    "rdbcompression": "no",
    # At the usual 64 MB, a backfill would have the whole log rewritten every few seconds.
    "auto-aof-rewrite-min-size": "512mb",
}


class RedisServer(Server):
    """`options` are redis.conf's directives. They override ours, and are read at each start."""

    name = "Redis"
    started_line = b"Ready to accept connections"
    # Redis refuses to start under a locale that the machine lacks, as one forwarded by SSH often is.
    variables: ClassVar = {"LC_ALL": "C"}

    def __init__(self, folder: Path, port: int, downloads: DownloadSettings, options: Mapping[str, str] = {}) -> None:
        super().__init__(folder, port)
        self.program = find_program(REDIS, downloads)
        self.options = dict(options)

    @property
    def url(self) -> str:
        return f"{'rediss' if 'tls-port' in self.options else 'redis'}://{LOOPBACK}:{self.port}"

    def prepare(self) -> list[str | Path]:
        options = {"bind": LOOPBACK, "port": str(self.port), **DURABLE, **self.options}
        return [self.program, *(word for name, value in options.items() for word in (f"--{name}", value))]
