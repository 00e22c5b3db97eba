from itertools import count

import numpy as np
import pytest
from redis import Redis

from herdless.streamer.settings.service import ConnectionSettings
from herdless.streamer.stack.ports import LOOPBACK
from herdless.streamer.tables.connection import REDIS_ERRORS, connect
from herdless.streamer.tables.shard import Shard, Shards
from herdless.streamer.tables.writes import Writes
from tests.support.redis_cluster import redis_cluster


def test_a_shard_whose_slot_moves_takes_no_commit_until_it_has_arrived(tmp_path):
    with redis_cluster(tmp_path, 2) as nodes, connect(ConnectionSettings(redis=nodes[0].url)) as client:
        shards, keys, offsets = Shards(client, [shard := Shard("test", "items-0")]), np.zeros(1, np.uint64), count(1)

        def commit():
            shard.state.offset = next(offsets)
            (writes := Writes()).put("table", keys, [b"%d" % shard.state.offset])
            shards.commit(writes)

        def stored():
            shards.claim()
            return shard.state.offset, int(shards.read(keys, "table")[0][0])

        shards.claim()
        commit()
        slot, port = client.keyslot(shard.key("state")), client.get_node_from_key(shard.key("state")).port
        nodes.sort(key=lambda node: node.port != port)
        source, target = (Redis.from_url(node.url) for node in nodes)
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))
        for table in "table", "state":
            source.migrate(LOOPBACK, nodes[1].port, shard.key(table), 0, 5000)
            with pytest.raises(REDIS_ERRORS):
                commit()
            assert stored() == (1, 1)
        for node in target, source:
            node.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
        assert stored() == (1, 1)
        commit()
        assert stored() == (4, 4)
