"""A process that cannot outlive ours."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

# Only we hold the other end of this shell's input. However we end, it reads end-of-file and kills its process group.
WATCHDOG = ["/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]


def without_settings() -> dict[str, str]:
    """Our environment, less the variables that would configure another herdless."""
    return {name: value for name, value in os.environ.items() if not name.startswith("HERDLESS_")}


class Child:
    """Runs in a process group of its own, so that Ctrl-C reaches only us and we stop our children in order."""

    def __init__(
        self,
        command: Sequence[str | Path],
        output: IO[bytes],
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._watchdog = subprocess.Popen(WATCHDOG, stdin=subprocess.PIPE, process_group=0)
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=environment,
            process_group=self._watchdog.pid,
        )
        self.pid = self._process.pid

    @property
    def status(self) -> int | None:
        """The exit status, or None while it runs."""
        return self._process.poll()

    def wait(self, seconds: float) -> None:
        """Return when it ends, or after so many seconds."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def stop(self, patience: float = 20) -> None:
        """Ask it to end, and kill whatever is left after `patience` seconds."""
        try:
            self._process.terminate()
            self.wait(patience)
        finally:
            self.kill()

    def kill(self) -> None:
        """Send SIGKILL to it and to the processes that it started."""
        if self._watchdog.returncode is None:
            os.killpg(self._watchdog.pid, signal.SIGKILL)
            self._watchdog.communicate()
            self._process.wait()
