"""Faults that strike inside a worker, at a chosen step.

A trap is a file, named for the step and holding the action. The first process to reach that step takes the file.
"""

import os
import signal
from pathlib import Path

FOLDER_VARIABLE = "CHAOS_TRAPS"
NO_OFFSET_CHECK = "CHAOS_NO_OFFSET_CHECK"
"""A variable that makes item shards apply repeated deltas, to show that the suite would notice."""
IMPATIENT = "CHAOS_IMPATIENT"
"""A variable that makes aiokafka leave its group after two seconds without a fetch, in place of five minutes."""

STEPS = (
    "ingest before send",
    "ingest during send",
    "ingest before commit",
    "ingest after commit",
    "users before send",
    "users during send",
    "users before commit",
    "users after commit",
    "items before commit",
    "items after commit",
    "scores before send",
    "scores before transaction ends",
    "scores after send",
    "lists before send",
    "lists before transaction ends",
    "lists after send",
)
"""From fetch to publish."""
OPENING_STEPS = ("opening before claim", "opening after claim")
"""Reached only while a worker takes up a shard."""


class InjectedError(Exception):
    pass


class Trap:
    def __init__(self, folder, step):
        self._file = Path(folder, step)

    def arm(self, action):
        self._file.with_suffix(".sprung").unlink(missing_ok=True)
        self._file.with_suffix(".new").write_text(action)
        self._file.with_suffix(".new").rename(self._file)
        return self

    def disarm(self):
        self._file.unlink(missing_ok=True)

    def victim(self):
        """The id of the process that has sprung it, or None."""
        sprung = self._file.with_suffix(".sprung")
        return int(sprung.readlink().name) if sprung.is_symlink() else None

    def take(self):
        """In a worker: the action, if the trap was armed and no other process was quicker."""
        taken = self._file.with_suffix(".taken")
        try:
            self._file.rename(taken)
        except FileNotFoundError:
            return None
        action = taken.read_text()
        self._file.with_suffix(".sprung").symlink_to(str(os.getpid()))
        return action


def take(step):
    return Trap(os.environ[FOLDER_VARIABLE], step).take()


def strike(action):
    if action == "raise":
        raise InjectedError("a fault that the suite injected")
    if action:
        os.kill(os.getpid(), {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}[action])
