"""The table `sample`: each user shard's lowest keys, so that a refit finds its users without a pass over them all."""

import numpy as np

from herdless.engine import sampling
from herdless.tables.packing import keys_from
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from herdless_models.arrays import Keys


def note(shards: Shards, writes: Writes, new_users: Keys) -> None:
    writes.keep_lowest("sample", new_users, _per_shard(shards))


def lowest_keys(shards: Shards) -> Keys:
    """Of all the shards, sorted, and with no user missing below the last."""
    kept = [keys_from(members).byteswap() for members in shards.ask_each("ZRANGE", "sample", "0", "-1")]
    keys = np.sort(np.concatenate(kept))
    ends = [own[-1] for own in kept if len(own) >= _per_shard(shards)]
    return keys[keys <= min(ends)] if ends else keys


def _per_shard(shards: Shards) -> int:
    """With room for uneven shards, and for users who have nothing that stands."""
    return (sampling.SAMPLE_USERS * 5 // 4) // shards.count + 20
