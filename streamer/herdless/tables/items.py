"""An item shard's tables of ratings: `heads` and `log`.

An item's log is a row of chunks. New ratings and removals are appended as a chunk, at a cost that does not depend on
the item's history. A merge, now and then, rewrites the log in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from herdless.engine.facts.deltas import Deltas
from herdless.engine.facts.logs import Logs
from herdless.engine.facts.rules import NEVER, code_of, time_of
from herdless.events.batches import Columns
from herdless.tables import entries
from herdless.tables.packing import fields_of, pack_ragged, records
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from herdless_models.arrays import Ints, Keys, owners, pick, ranks, spans, starts_of

CHUNK_ENTRIES = 4096


def _head(levels: int) -> np.dtype[np.void]:
    return np.dtype([("chunks", "<u4"), ("unmerged", "<u4"), ("latest", "<i8"), ("histogram", "<u4", (levels,))])


@dataclass(frozen=True)
class Heads(Columns):
    chunks: Ints
    unmerged: Ints
    """Entries appended since the last merge."""
    latest: Ints
    histogram: Ints
    """(items, levels). Always exact."""

    @classmethod
    def unpack(cls, blobs: Sequence[bytes | None], levels: int) -> Heads:
        head = _head(levels)
        unrated = np.array((0, 0, NEVER, [0] * levels), head).tobytes()
        table = np.frombuffer(b"".join([blob or unrated for blob in blobs]), head)
        return cls(*(table[name].astype(np.int64) for name in head.names or ()))

    def put(self, writes: Writes, keys: Keys) -> None:
        table = records(_head(self.histogram.shape[1]), *self.columns())
        writes.put("heads", keys, pack_ragged(table, np.arange(len(keys) + 1)))

    @property
    def counts(self) -> Ints:
        counts: Ints = self.histogram.sum(1)
        return counts


def append(shards: Shards, writes: Writes, deltas: Deltas, levels: int) -> Keys:
    """Add deltas to their items' logs and histograms, and give those items."""
    deltas = deltas.take(np.argsort(deltas.item, kind="stable"))
    keys, counts = np.unique(deltas.item, return_counts=True)
    starts, heads = starts_of(counts), Heads.unpack(shards.read(keys, "heads")[0], levels)
    packed = entries.pack(Logs(starts, deltas.user, deltas.stamp, deltas.earlier, deltas.details), deltas.removed)
    writes.put("log", keys, packed, _chunk_fields(keys, heads.chunks))
    np.add.at(heads.histogram, (owners(starts), code_of(deltas.stamp)), np.where(deltas.removed, -1, 1))
    latest = np.maximum(heads.latest, np.maximum.reduceat(time_of(deltas.stamp), starts[:-1]))
    Heads(heads.chunks + 1, heads.unmerged + counts, latest, heads.histogram).put(writes, keys)
    return keys


def read_logs(shards: Shards, keys: Keys, chunks: Ints, first: int | None = None, skipped: Ints | int = 0) -> Logs:
    """These items' logs, whose heads last showed so many `chunks`.

    Or only the `first` ratings of each; or only those that stand in the chunks after the `skipped` ones.
    """
    return entries.unpack_logs(_read_chunks(shards, keys, chunks, np.broadcast_to(skipped, len(keys))), first)


def _read_chunks(shards: Shards, keys: Keys, chunks: Ints, skipped: Ints) -> list[list[bytes]]:
    """One command reads all of a log and a field beyond its end, so no reader sees half of a merge, or stops short."""
    logs: list[list[bytes]] = [[]] * len(keys)
    pending = np.flatnonzero((chunks > skipped) | (skipped == 0))
    wanted = (chunks - skipped + 1)[pending]
    while len(pending):
        of_item, starts = np.repeat(keys[pending], wanted), starts_of(wanted)
        (read,) = shards.read(of_item, "log", fields=_chunk_fields(of_item, spans(skipped[pending], wanted)))
        for row, (first, stop) in zip(pending.tolist(), pairwise(starts.tolist()), strict=True):
            logs[row] = list(filter(None, read[first:stop]))
        grown = np.array([chunk is not None for chunk in pick(read, starts[1:] - 1)])
        pending, wanted = pending[grown], 2 * wanted[grown]
    return logs


def put_merged(writes: Writes, keys: Keys, heads: Heads, logs: Logs, rows: Ints) -> Ints:
    """Replace the logs of these `rows` by their ordered form, with no trace of what was removed. Gives their chunks."""
    keys, heads, counts = keys[rows], heads.take(rows), logs.counts[rows]
    chunks: Ints = -(-counts // CHUNK_ENTRIES)
    item, chunk = np.repeat(np.arange(len(keys)), chunks), ranks(chunks)
    firsts = logs.starts[rows[item]] + chunk * CHUNK_ENTRIES
    sizes = np.minimum(counts[item] - chunk * CHUNK_ENTRIES, CHUNK_ENTRIES)
    packed = entries.pack(logs.at(spans(firsts, sizes), starts_of(sizes)))
    writes.put("log", keys[item], packed, _chunk_fields(keys[item], chunk))
    spare = np.maximum(heads.chunks - chunks, 0)
    writes.delete("log", gone := np.repeat(keys, spare), _chunk_fields(gone, spans(chunks, spare)))
    Heads(chunks, np.zeros_like(chunks), logs.latest[rows], heads.histogram).put(writes, keys)
    return chunks


def _chunk_fields(keys: Keys, chunks: Ints) -> list[bytes]:
    return [b"%b%d" % pair for pair in zip(fields_of(keys), chunks.tolist(), strict=True)]
