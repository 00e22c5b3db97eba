"""Long-running herdless commands, run as a user runs them."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from herdless.cli.options import environment
from herdless.stack.child import WATCHDOG, without_settings
from tests.support.processes import alive
from tests.support.servers import DOWNLOADS, wait_until


class Running:
    """Its stdout and stderr go to one file."""

    def __init__(self, process, log):
        self.process, self.log = process, log

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.output or self.process.poll() is not None, repr(text))
        assert text in self.output, self.output

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def end(self, signal_number):
        """Signal it, and return its exit status once it and every process that it started are gone."""
        descendants = self.descendants()
        self.process.send_signal(signal_number)
        status = self.process.wait(120)
        wait_until(lambda: not alive(descendants), "its processes to end", 20)
        return status


@contextmanager
def herdless(folder, *arguments, **variables):
    """Run in `folder`, with none of the developer's own settings. It outlives neither the block nor pytest."""
    descriptor, log = tempfile.mkstemp(".log", dir=folder)
    watchdog = subprocess.Popen(WATCHDOG, stdin=subprocess.PIPE, process_group=0)
    with os.fdopen(descriptor, "wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "herdless.cli.main", *map(str, arguments)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            env=without_settings() | environment(DOWNLOADS) | variables,
            stdout=output,
            stderr=output,
            process_group=watchdog.pid,
        )
    try:
        yield Running(process, Path(log))
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            watchdog.communicate()
