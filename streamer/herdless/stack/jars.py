"""Kafka's jars, fetched by a pinned list so that Maven is not needed."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from importlib import resources
from pathlib import Path
from urllib.request import urlopen

from rich.progress import track

from herdless.settings.stack import DownloadSettings
from herdless.stack.cache import FetchError, cached, console

PARALLEL_DOWNLOADS = 8
SILENCE_SECONDS = 30


@dataclass(frozen=True)
class Jar:
    group: str
    artifact: str
    version: str
    sha256: str

    @property
    def name(self) -> str:
        return f"{self.artifact}-{self.version}.jar"

    @property
    def location(self) -> str:
        """Its path in a Maven repository."""
        return "/".join([*self.group.split("."), self.artifact, self.version, self.name])


def parse_pins(text: str) -> list[Jar]:
    """Read lines of `GROUP:ARTIFACT:VERSION SHA256`."""
    return [Jar(*line.replace(":", " ").split()) for line in text.splitlines() if not line.startswith("#")]


PINS = resources.files(__package__).joinpath("jars.txt").read_text()
JARS = parse_pins(PINS)
KAFKA_VERSION = next(jar.version for jar in JARS if jar.artifact == "kafka-clients")


def class_path(downloads: DownloadSettings) -> str:
    """Java's class path for the broker. The jars are fetched if the cache lacks them."""
    folder = cached(
        downloads.cache_dir / f"kafka-{KAFKA_VERSION}-{hashlib.sha256(PINS.encode()).hexdigest()[:8]}",
        f"Apache Kafka {KAFKA_VERSION}",
        lambda folder: download(JARS, downloads.maven_repository, folder),
    )
    return os.pathsep.join(str(folder / jar.name) for jar in JARS)


def download(jars: list[Jar], repository: str, folder: Path) -> None:
    """Fetch the jars that the folder lacks. Only a whole jar with the pinned digest gets its name."""

    def fetch(jar: Jar) -> None:
        try:
            with urlopen(f"{repository.rstrip('/')}/{jar.location}", timeout=SILENCE_SECONDS) as response:
                content = response.read()
        except (OSError, HTTPException, ValueError) as error:
            raise FetchError(jar.name, error) from None
        if hashlib.sha256(content).hexdigest() != jar.sha256:
            raise FetchError(jar.name, "the repository sent a file whose SHA-256 is not the pinned one")
        partial = folder / f"{jar.name}.part"
        partial.write_bytes(content)
        partial.replace(folder / jar.name)

    folder.mkdir(exist_ok=True)
    missing = [jar for jar in jars if not (folder / jar.name).exists()]
    pool = ThreadPoolExecutor(PARALLEL_DOWNLOADS)
    try:
        list(track(pool.map(fetch, missing), "  jars", total=len(missing), console=console))
    finally:
        pool.shutdown(cancel_futures=True)
