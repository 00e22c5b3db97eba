"""Show long work on stderr, if that is a terminal."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeVar

T = TypeVar("T")

LARGE_FILE = 2**20


@contextmanager
def working(description: str) -> Iterator[None]:
    """A spinner and a clock, for work of unknown length."""
    if not sys.stderr.isatty():
        yield
        return
    with _display(measured=False) as display:
        display.add_task(description, total=None)
        yield


@contextmanager
def watched(file: BinaryIO, description: str) -> Iterator[Any]:
    """The file, with a bar that follows the reading of it."""
    size = os.fstat(file.fileno()).st_size
    if size < LARGE_FILE or not sys.stderr.isatty():
        yield file
        return
    with _display(measured=True) as display:
        yield display.wrap_file(file, size, description=description)


def counted(parts: Iterable[list[T]], description: str) -> Iterator[list[T]]:
    """The parts, with a running count of their entries."""
    if not sys.stderr.isatty():
        yield from parts
        return
    with _display(measured=False) as display:
        task, done = display.add_task(description, total=None), 0
        for part in parts:
            yield part
            done += len(part)
            display.update(task, description=f"{description}: {done:,} records")


def _display(measured: bool) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    middle = (label, BarColumn(), TaskProgressColumn()) if measured else (SpinnerColumn(), label)
    return Progress(*middle, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False)
