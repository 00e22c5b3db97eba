"""Items as of now: their stored summaries, extended by the chunks that have been appended to their logs since.

So a new rating costs the same however long its item's history, and a campaign is capped while it lasts. Until the log
is merged, a late rating is taken for the newest, and a removal for one of all those at its level.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.logs import Logs
from herdless.engine.scoring.campaigns import judged_histories
from herdless.engine.scoring.scores import RatedItems
from herdless.settings.scale import Scale
from herdless.tables import items
from herdless.tables.packing import pack_ragged, records, unpack_ragged, unpack_rows
from herdless.tables.shard import Shards
from herdless_models.arrays import Bools, Ints, Keys
from herdless_models.herding.campaigns import WATCH
from herdless_models.herding.summaries import TOTALS, Summaries, extended, reconciled, summary_width

TABLES = ("about", "heads", "summaries")
HEADER = np.dtype([("chunks", "<u4"), ("verdicts", "<u8"), ("totals", TOTALS), ("watch", WATCH)])
"""Before a summary's blocks: how many chunks of the log it covers, and a hash of the verdicts that it heeds."""


@dataclass(frozen=True)
class StoredItems:
    """Items that have a description, in order of key."""

    about: Descriptions
    heads: items.Heads
    headers: np.ndarray[tuple[int], np.dtype[np.void]]
    bodies: list[bytes]

    @classmethod
    def unpack(cls, blobs: Sequence[Sequence[bytes | None]], levels: int) -> StoredItems:
        """From these items' entries in TABLES."""
        about, heads, summaries = blobs
        size, whole = HEADER.itemsize, [blob or bytes(HEADER.itemsize) for blob in summaries]
        headers = np.frombuffer(b"".join([blob[:size] for blob in whole]), HEADER)
        bodies = [blob[size:] for blob in whole]
        return cls(unpack_rows(Descriptions, about), items.Heads.unpack(heads, levels), headers, bodies)

    @property
    def behind(self) -> Bools:
        """Whose summaries lack some chunks."""
        behind: Bools = self.headers["chunks"] != self.heads.chunks
        return behind

    @property
    def newly_judged(self) -> Bools:
        """Whose summaries were made under other verdicts."""
        judged: Bools = (self.headers["verdicts"] != _verdicts_hash(self.about)) & (self.heads.counts > 0)
        return judged

    def take(self, rows: Ints) -> StoredItems:
        bodies = [self.bodies[row] for row in rows.tolist()]
        return StoredItems(self.about.take(rows), self.heads.take(rows), self.headers[rows], bodies)

    def current(self, shards: Shards, afresh: Bools, scale: Scale) -> tuple[RatedItems, Logs]:
        """With what was read of each log: all of it where it is to be summarised `afresh`, and else what is new."""
        heads, levels = self.heads, scale.levels
        headers = self.headers.copy()
        headers[afresh] = np.zeros(1, HEADER)
        bodies = [b"" if anew else body for body, anew in zip(self.bodies, afresh.tolist(), strict=True)]
        blocks = unpack_ragged(bodies, ("<f4", (summary_width(levels),)))
        logs = items.read_logs(shards, self.about.keys, heads.chunks, skipped=headers["chunks"].astype(np.int64))
        stored = Summaries(*blocks, headers["totals"], headers["watch"])
        summaries = reconciled(extended(stored, judged_histories(logs, self.about, scale)), heads.histogram)
        return RatedItems(self.about, heads.histogram, summaries, np.where(afresh, logs.latest, heads.latest)), logs


def pack(rated: RatedItems, chunks: Ints) -> list[bytes]:
    """Summaries that cover so many chunks."""
    summaries = rated.summaries
    headers = records(HEADER, chunks, _verdicts_hash(rated.about), summaries.totals, summaries.watch)
    heads = pack_ragged(headers, np.arange(len(headers) + 1))
    return list(
        map(
            bytes.__add__,
            heads,
            pack_ragged(summaries.blocks.astype("<f4", copy=False), summaries.starts),
            strict=True,
        )
    )


def _verdicts_hash(about: Descriptions) -> Keys:
    hashes: Keys = about.judged.keys * about.judged.stated
    return hashes
