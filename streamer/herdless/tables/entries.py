"""The entries of items' stored logs: additions and removals, in the order of their arrival."""

from itertools import chain

import numpy as np

from herdless.engine.facts.logs import Logs
from herdless.engine.facts.rules import EXPERIENCED, code_of
from herdless.tables.packing import pack_entries, records, unpack_entries
from herdless_models.arrays import Bools, starts_of

ENTRY = np.dtype([("user", "<u8"), ("stamp", "<i8")])
EARLIER_SHIFT, REMOVED = 5, 0x80
"""A level needs five bits of a stamp's code. The next two hold `earlier`, and the last marks a removal."""


def pack(chunks: Logs, removed: Bools | None = None) -> list[bytes]:
    """A chunk for each ragged row."""
    stamp = chunks.stamp | chunks.earlier << EARLIER_SHIFT
    if removed is not None:
        stamp |= removed * REMOVED
    return pack_entries(records(ENTRY, chunks.user, stamp), chunks.details, chunks.starts)


def unpack(chunks: list[list[bytes]]) -> tuple[Logs, Bools]:
    """From each item's chunks, its entries as they were appended, and which of them are removals."""
    table, details, starts = unpack_entries(list(chain.from_iterable(chunks)), ENTRY)
    starts, code = starts[starts_of(np.fromiter(map(len, chunks), np.int64, len(chunks)))], code_of(table["stamp"])
    stamp = table["stamp"] & ~(REMOVED | EXPERIENCED << EARLIER_SHIFT)
    return Logs(starts, table["user"], stamp, code >> EARLIER_SHIFT & EXPERIENCED, details), code >= REMOVED


def unpack_logs(chunks: list[list[bytes]], most: int | None = None) -> Logs:
    """From each item's chunks, its ratings, or at `most` its first so many."""
    entries, removed = unpack(chunks)
    logs = Logs.replayed(entries, removed)
    return logs if most is None else logs.take(np.arange(len(chunks)), most)
