"""Java and Redis: from PATH if good enough, else installed from a conda channel into the cache."""

import asyncio
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from herdless.settings.stack import DownloadSettings
from herdless.stack.cache import FetchError, cached


@dataclass(frozen=True)
class Package:
    title: str
    command: str
    specification: str
    """What to install, as conda writes it."""
    folder: str
    """Where the package puts the command."""


@dataclass(frozen=True)
class Program(Package):
    oldest: int
    """The lowest major version that will do."""
    version_pattern: str
    """Finds the major version in the output of --version."""


JAVA = Program("Java", "java", "openjdk >=25,<26", "lib/jvm/bin", 25, r"(?m)^\w+ (\d+)")
REDIS = Program("Redis", "redis-server", "redis-server >=7,<9", "bin", 7, r"v=(\d+)")


def find_program(program: Program, downloads: DownloadSettings) -> Path:
    if (on_path := shutil.which(program.command)) and _major_version(program, on_path) >= program.oldest:
        return Path(on_path).absolute()
    return fetch_program(program, downloads)


def fetch_program(program: Package, downloads: DownloadSettings) -> Path:
    prefix = cached(
        downloads.cache_dir / program.command,
        program.title,
        lambda prefix: asyncio.run(_install(program, prefix, downloads.conda_channel)),
    )
    return prefix / program.folder / program.command


def _major_version(program: Program, path: str) -> int:
    """0 if it does not say: Java 8 has no --version, and macOS has a `java` that only advertises Java."""
    answer = subprocess.run([path, "--version"], capture_output=True, text=True, errors="replace").stdout
    match = re.search(program.version_pattern, answer)
    return int(match[1]) if match else 0


async def _install(program: Package, prefix: Path, channel: str) -> None:
    import rattler

    shutil.rmtree(prefix, ignore_errors=True)
    store = prefix.parent / "conda"
    try:
        records = await rattler.solve(
            [channel],
            [program.specification],
            gateway=rattler.Gateway(store / "index", show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=store / "packages", execute_link_scripts=False)
    except Exception as error:  # Rattler's errors share no narrower base.
        raise FetchError(program.title, error) from None
