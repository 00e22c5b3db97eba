"""The entries of items' stored logs, and putting them in order.

One item may have millions, so what is not done in place is done a window at a time.
"""

from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from herdless.models.arrays import Ints, Keys, lengths_between, starts_of
from herdless.streamer.engine.facts import time_of
from herdless.streamer.engine.logs import Logs
from herdless.streamer.tables.packing import pack_ragged, records

ENTRY = np.dtype([("user", "<u8"), ("stamp", "<i8")])
REMOVED = 0x80
"""Set in the stamp of an entry that cancels an earlier one."""
WINDOW = 1 << 16

_BY_RANK = np.array([*range(15, 8, -1), *range(7, -1, -1), 8])
"""An entry's bytes, most significant first: the time's, the user's, and the code."""
_SIGN = 0x80


def pack(user: Keys, stamp: Ints, starts: Ints) -> list[bytes]:
    """A chunk for each ragged row."""
    return pack_ragged(records(ENTRY, user, stamp), starts)


def unpack_logs(logs: list[list[bytes]], first: int | None = None) -> Logs:
    """From each item's chunks, its ratings or only the `first` of them. It empties `logs`, to free their memory."""
    if first is not None:
        logs[:] = [_opening(chunks, first) for chunks in logs]
    starts = starts_of(np.array([sum(map(len, chunks)) for chunks in logs], np.int64) // ENTRY.itemsize)
    entries = np.frombuffer(bytearray().join(chain.from_iterable(logs)), ENTRY)
    logs.clear()
    ordered = _ordered(entries, starts)
    return ordered if first is None else ordered.take(np.arange(len(starts) - 1), first)


def _opening(chunks: list[bytes], ratings: int) -> list[bytes]:
    """Of a long log, only the entries up to a time by which so many ratings are sure to stand."""
    if sum(map(len, chunks)) <= WINDOW * ENTRY.itemsize:
        return chunks
    parts = [np.frombuffer(chunk, ENTRY) for chunk in chunks]
    needed = ratings + 2 * sum(np.count_nonzero(part["stamp"] & REMOVED) for part in parts)
    # Any entries would give such a time. Those of the first chunks give an early one, once the log has been merged.
    leading = parts[: np.searchsorted(np.cumsum(list(map(len, parts))), needed) + 1]
    until = max(time_of(part["stamp"].max()) for part in leading)
    return [part[time_of(part["stamp"]) <= until].tobytes() for part in parts]


def _ordered(entries: NDArray[np.void], starts: Ints) -> Logs:
    """The result takes the place of the entries."""
    cuts = [0]
    for row in np.flatnonzero(np.diff(starts) > WINDOW):
        cuts += (starts[row] + _sort_into_windows(entries[starts[row] : starts[row + 1]])).tolist()
    user, stamp, counts, done = entries["user"], entries["stamp"], np.zeros(len(starts) - 1, np.int64), 0
    for first, stop in pairwise(sorted({*cuts, len(entries)})):
        rows, lengths = lengths_between(starts, first, stop)
        item, own = np.arange(len(lengths)).repeat(lengths), stamp[first:stop]
        part = Logs.ordered(len(lengths), item, user[first:stop], own & ~REMOVED, own & REMOVED > 0)
        kept = slice(done, done + len(part.user))
        user[kept], stamp[kept], done = part.user, part.stamp, kept.stop
        counts[rows] += part.counts
    return Logs(starts_of(counts), user[:done], stamp[:done])


def _sort_into_windows(entries: NDArray[np.void]) -> Ints:
    """Sort one log by time and user, and give where each window starts. None parts a removal from its twin."""
    table = entries.view(np.uint8).reshape(-1, ENTRY.itemsize)
    pieces, texts = np.array_split(table, -(-len(table) // WINDOW)), entries.view(f"S{ENTRY.itemsize}")
    # As strings of bytes, the entries can be sorted where they lie.
    for piece in pieces:
        piece[:] = piece[:, _BY_RANK]
    table[:, 0] ^= _SIGN
    texts.sort(kind="stable")
    cuts: Ints = texts.searchsorted(texts[::WINDOW].astype(f"S{ENTRY.itemsize - 1}"))
    table[:, 0] ^= _SIGN
    for piece in pieces:
        piece[:] = piece[:, np.argsort(_BY_RANK)]
    return cuts
