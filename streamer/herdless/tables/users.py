"""A user shard's table `statistics`, which is derived. `histories` has its facts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from herdless.engine.recommending.statistics import UserStatistics
from herdless.tables.packing import fields_of, pack_ragged, records
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from herdless_models.arrays import Ints, Keys

HEADER = np.dtype([("fit", "<i8"), ("list", "<u8"), ("distortion", "<f4")])
OPTION = np.dtype([("option", "<u8"), ("choices", "<f4"), ("ratings", "<f4"), ("reward", "<f4"), ("log", "<f4")])


@dataclass(frozen=True)
class Published:
    """What each user's record on the recommendations topic was made from. Zero for a user who has none."""

    fit: Ints
    list_id: Keys
    """The key of its `recommendation_id`."""

    @classmethod
    def unpack(cls, blobs: Sequence[bytes | None]) -> Published:
        size = HEADER.itemsize
        headers = np.frombuffer(b"".join([blob[:size] if blob else bytes(size) for blob in blobs]), HEADER)
        return cls(headers["fit"], headers["list"])


def put_statistics(writes: Writes, keys: Keys, statistics: UserStatistics, published: Published) -> None:
    headers = records(HEADER, published.fit, published.list_id, statistics.distortion)
    means = statistics.reward_mean, statistics.log_reward_mean
    options = records(OPTION, statistics.option, statistics.choices, statistics.ratings, *means)
    parts = pack_ragged(headers, np.arange(len(keys) + 1)), pack_ragged(options, statistics.starts)
    writes.put("statistics", keys, list(map(bytes.__add__, *parts, strict=True)))


def read_statistics(shards: Shards, key: Keys) -> UserStatistics | None:
    """One user's, unless they have none or have events that are yet to be counted in."""
    ((shard, _),), (field,) = shards.split(key), fields_of(key)
    waiting, blob = shards.ask([(b"SISMEMBER", shard.key("dirty"), field), (b"HGET", shard.key("statistics"), field)])
    if waiting or not blob:
        return None
    header, options = np.frombuffer(blob, HEADER, 1), np.frombuffer(blob, OPTION, offset=HEADER.itemsize)
    choices, ratings, reward, log = (options[name].astype(float) for name in ("choices", "ratings", "reward", "log"))
    return UserStatistics(
        np.array([0, len(options)]), options["option"], choices, ratings, reward, log, header["distortion"]
    )
