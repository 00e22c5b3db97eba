"""Each user shard's share of the site's recent events, in fields of its `state`.

New entries gather in `arrived`, so that live traffic does not sort and rewrite all of `recent` in every round. Once
`recent` is full, `oldest` is the stamp of its last entry: no change to an older one concerns it.
"""

import numpy as np

from herdless.engine.facts.recent import RECENT_EVENTS, Recent
from herdless.engine.facts.users import Changes
from herdless.tables.packing import pack, records, unpack
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes

ENTRY = np.dtype([("person", "<u8"), ("item", "<u8"), ("stamp", "<i8")])
MOST_ARRIVED = 500


def note(shards: Shards, writes: Writes, news: Changes) -> None:
    parts, entries = shards.split(news.user), records(ENTRY, *Recent.of_changes(news).columns())
    counted, share, merging = Recent.counts(news), _share(shards), []
    stored = shards.ask((b"HMGET", shard.key("state"), b"arrived", b"oldest") for shard, _ in parts)
    for (shard, own), (before, oldest) in zip(parts, stored, strict=True):
        rows = own[news.stamp[own] >= int(oldest)] if oldest else own
        arrived = (before or b"") + entries[rows[counted[rows]]].tobytes()
        if news.removed[rows].any() or len(arrived) > MOST_ARRIVED * ENTRY.itemsize:
            merging.append((shard, rows, before))
            arrived = b""
        writes.put_in_state(shard.index, "arrived", arrived)
    stored = shards.ask((b"HGET", shard.key("state"), b"recent") for shard, _, _ in merging) if merging else []
    for (shard, rows, before), packed in zip(merging, stored, strict=True):
        merged = _unpack(packed, before).after(news.take(rows), share)
        writes.put_in_state(shard.index, "recent", pack(merged))
        writes.put_in_state(shard.index, "oldest", b"%d" % merged.stamp[-1] if len(merged) == share else b"")


def read(shards: Shards) -> Recent:
    stored = shards.ask_each("HMGET", "state", "recent", "arrived")
    parts = [_unpack(packed, arrived) for packed, arrived in stored]
    share = _share(shards)
    return Recent.concatenate([part.newest(share) if len(part) > share else part for part in parts]).newest()


def _unpack(packed: bytes | None, arrived: bytes | None) -> Recent:
    table = np.frombuffer(arrived or b"", ENTRY)
    later = Recent(table["person"], table["item"], table["stamp"])
    return Recent.concatenate([unpack(packed, Recent) if packed else Recent.empty(), later])


def _share(shards: Shards) -> int:
    return -(-RECENT_EVENTS // shards.count)
