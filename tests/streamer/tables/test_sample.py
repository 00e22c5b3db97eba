import secrets

import numpy as np

from herdless.engine import sampling
from herdless.settings.service import ConnectionSettings
from herdless.tables import sample
from herdless.tables.connection import connect
from herdless.tables.shard import Shard, Shards
from herdless.tables.writes import Writes


def test_the_lowest_keys_are_kept_in_bounded_room_whatever_the_order(redis_server, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_USERS", 100)
    client, namespace = connect(ConnectionSettings(redis=redis_server.url)), f"test-{secrets.token_hex(4)}"
    shards = Shards(client, [Shard(namespace, f"users-{index}", index) for index in range(3)], 3)
    shards.claim()
    assert not len(sample.lowest_keys(shards))
    keys = np.random.default_rng(0).integers(2**64, size=5000, dtype=np.uint64)
    for some in np.array_split(keys, 7):
        sample.note(shards, writes := Writes(), some)
        shards.commit(writes)
    found = sample.lowest_keys(shards)
    assert found.tolist() == sorted(keys.tolist())[: len(found)]
    assert 100 <= len(found) <= sum(shards.ask_each("ZCARD", "sample")) < 200
    client.delete(*(shard.key(table) for shard in shards for table in ("state", "sample")))
