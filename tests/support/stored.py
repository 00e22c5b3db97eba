"""Users' stored statistics, read as docs/guarantees.md describes them."""

import struct
from collections import namedtuple

Option = namedtuple("Option", "choices ratings reward_mean log_reward_mean")
Stored = namedtuple("Stored", "distortion options")


def stored_statistics(tables):
    """By the user's key, with the options by theirs."""
    found = {}
    for index in range(tables.deployment.shards):
        for field, value in tables.client.hgetall(tables.deployment.shard("users", index).key("statistics")).items():
            _, _, distortion = struct.unpack_from("<qQf", value)
            options = {key: Option(*numbers) for key, *numbers in struct.iter_unpack("<Q4f", value[20:])}
            found[int.from_bytes(field, "little")] = Stored(distortion, options)
    return found
