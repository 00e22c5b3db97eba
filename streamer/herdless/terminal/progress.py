"""Show long work on stderr, if that is a terminal."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

LARGE_FILE = 2**20


@contextmanager
def working(description: str) -> Iterator[Callable[[str], None]]:
    """A spinner and a clock, for work of unknown length. It gives a function that changes the description."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with _display(measured=False) as display:
        task = display.add_task(description, total=None)
        yield lambda text: display.update(task, description=text)


@contextmanager
def advancing(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar, and a function that moves it on by so many."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with _display(measured=True) as display:
        task = display.add_task(description, total=total)
        yield lambda more: display.advance(task, more)


@contextmanager
def watched(file: BinaryIO, description: str) -> Iterator[Any]:
    """The file, with a bar that follows the reading of it."""
    size = os.fstat(file.fileno()).st_size
    if size < LARGE_FILE or not sys.stderr.isatty():
        yield file
        return
    with _display(measured=True) as display:
        yield display.wrap_file(file, size, description=description)


def counted[T](parts: Iterable[list[T]], description: str) -> Iterator[list[T]]:
    """The parts, with a running count of their entries."""
    done = 0
    with working(description) as describe:
        for part in parts:
            yield part
            done += len(part)
            describe(f"{description}: {done:,} records")


def _display(measured: bool) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    middle = (label, BarColumn(), TaskProgressColumn()) if measured else (SpinnerColumn(), label)
    return Progress(*middle, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False)
