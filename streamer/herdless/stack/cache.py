"""The user's cache of downloaded servers."""

import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from rich.console import Console

from herdless.errors import HerdlessError

console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


class FetchError(HerdlessError):
    def __init__(self, what: str, reason: object) -> None:
        super().__init__(
            f"Could not fetch {what}: {reason}\n"
            "Check the network and run this again; --maven-repository and --conda-channel name mirrors, and "
            "--cache-dir another folder. Or use `docker compose up` in a clone of herdless, or "
            "`herdless score FILE`, which needs no servers."
        )


def cached(folder: Path, what: str, fill: Callable[[Path], None]) -> Path:
    """The folder, filled once. A second process waits for the first; an interrupted attempt is made again."""
    folder = folder.absolute()
    complete = folder / ".complete"
    if complete.exists():
        return folder
    if os.name != "posix":
        raise FetchError(what, "the private servers run on Linux and macOS, and on Windows inside WSL")
    console.print(f"Fetching {what} into {folder} (first run only)")
    try:
        with FileLock(f"{folder}.lock"):
            if not complete.exists():
                fill(folder)
                complete.touch()
    except OSError as error:
        raise FetchError(what, error) from None
    return folder
