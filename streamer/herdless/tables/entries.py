"""The entries of items' stored logs, and putting them in order.

One item may have millions, so what is not done in place is done a window at a time.
"""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from herdless.engine.facts.logs import Logs
from herdless.engine.facts.rules import time_of
from herdless.tables.packing import pack_ragged, records
from herdless_models.arrays import Ints, Keys, Window, starts_of
from herdless_models.herding.histories import row_runs

ENTRY = np.dtype([("user", "<u8"), ("stamp", "<i8")])
REMOVED = 0x80
"""Set in the stamp of an entry that cancels an earlier one."""
WINDOW = 1 << 16
"""The entries that are worked on at a time. A log with more is a long one."""

_BIG_ENDIAN = np.array([*range(15, 8, -1), *range(7, -1, -1), 8])
"""An entry's bytes, most significant first: the time's, the user's, and the code."""
_SIGN = 0x80


def pack(user: Keys, stamp: Ints, starts: Ints) -> list[bytes]:
    """A chunk for each ragged row."""
    return pack_ragged(records(ENTRY, user, stamp), starts)


def unpack_logs(chunks: list[list[bytes]], most: int | None = None) -> Logs:
    """From each item's chunks, its ratings, or at `most` its first so many. It empties `chunks`, to free them."""
    if most is not None:
        chunks[:] = [_opening(own, most) for own in chunks]
    starts = starts_of(np.array([sum(map(len, own)) for own in chunks], np.int64) // ENTRY.itemsize)
    entries = np.frombuffer(bytearray().join(chain.from_iterable(chunks)), ENTRY)
    chunks.clear()
    logs = _ordered(entries, starts)
    return logs if most is None else logs.take(np.arange(len(starts) - 1), most)


def _opening(chunks: list[bytes], ratings: int) -> list[bytes]:
    """Of a long log, only the entries up to a time by which so many ratings are sure to stand."""
    if sum(map(len, chunks)) <= WINDOW * ENTRY.itemsize:
        return chunks
    starts = starts_of(np.fromiter(map(len, chunks), np.int64) // ENTRY.itemsize)

    def parts(count: int) -> Iterator[NDArray[np.void]]:
        """The first so many chunks, about a window at a time."""
        for first, stop in row_runs(starts[: count + 1], WINDOW):
            yield np.frombuffer(b"".join(chunks[first:stop]), ENTRY)

    # A removal is no rating, and takes one away.
    needed = ratings + 2 * sum(np.count_nonzero(part["stamp"] & REMOVED) for part in parts(len(chunks)))
    # Any entries would give such a time. Those of the first chunks give an early one, once the log has been merged.
    until = max(time_of(part["stamp"].max()) for part in parts(max(1, int(starts.searchsorted(needed)))))
    return [part[time_of(part["stamp"]) <= until].tobytes() for part in parts(len(chunks))]


def _ordered(entries: NDArray[np.void], starts: Ints) -> Logs:
    """The result takes the place of the entries."""
    cuts = {0, len(entries)}
    for row in np.flatnonzero(np.diff(starts) > WINDOW):
        cuts.update((starts[row] + _sort_into_windows(entries[starts[row] : starts[row + 1]])).tolist())
    user, stamp, counts, done = entries["user"], entries["stamp"], np.zeros(len(starts) - 1, np.int64), 0
    for first, stop in pairwise(sorted(cuts)):
        flat, rows, _, lengths = Window.of(starts, first, stop)
        item = np.arange(len(lengths)).repeat(lengths)
        part = Logs.ordered(len(lengths), item, user[flat], stamp[flat] & ~REMOVED, stamp[flat] & REMOVED > 0)
        kept = slice(done, done + len(part.user))
        user[kept], stamp[kept], done = part.user, part.stamp, kept.stop
        counts[rows] += part.counts
    return Logs(starts_of(counts), user[:done], stamp[:done])


def _sort_into_windows(entries: NDArray[np.void]) -> Ints:
    """Sort one log by time and user, and give where each window starts."""
    table = entries.view(np.uint8).reshape(-1, ENTRY.itemsize)
    pieces, strings = np.array_split(table, -(-len(table) // WINDOW)), entries.view(f"S{ENTRY.itemsize}")
    # As strings of bytes, the entries can be sorted where they lie.
    for piece in pieces:
        piece[:] = piece[:, _BIG_ENDIAN]
    table[:, 0] ^= _SIGN
    strings.sort(kind="stable")
    # The cuts leave out the code, so that a removal stays with what it cancels.
    cuts: Ints = strings.searchsorted(strings[::WINDOW].astype(f"S{ENTRY.itemsize - 1}"))
    table[:, 0] ^= _SIGN
    for piece in pieces:
        piece[:] = piece[:, np.argsort(_BIG_ENDIAN)]
    return cuts
