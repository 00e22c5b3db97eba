from itertools import count

import numpy as np
import pytest
from redis import Connection, Redis

from herdless.settings.service import ConnectionSettings
from herdless.stack.ports import LOOPBACK
from herdless.tables.connection import REDIS_ERRORS, connect
from herdless.tables.shard import FencedError, Shard, Shards
from herdless.tables.writes import Writes
from tests.support.redis_nodes import redis_cluster


def begin_move(client, nodes, shard):
    """Its slot, and clients of the node that it leaves and the one that it joins. `nodes` is put in that order."""
    slot, port = client.keyslot(shard.key("state")), client.get_node_from_key(shard.key("state")).port
    nodes.sort(key=lambda node: node.port != port)
    source, target = (Redis.from_url(node.url) for node in nodes)
    target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
    source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))
    return slot, source, target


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
        slot, source, target = begin_move(client, nodes, shard)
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


def test_an_owner_that_is_replaced_during_a_redirected_read_notices(tmp_path, monkeypatch):
    with redis_cluster(tmp_path, 2) as nodes, connect(ConnectionSettings(redis=nodes[0].url)) as client:
        shards, keys = Shards(client, [shard := Shard("test", "items-0")]), np.zeros(1, np.uint64)
        shards.claim()
        (writes := Writes()).put("table", keys, [b"ours"])
        shards.commit(writes)
        _, source, _ = begin_move(client, nodes, shard)
        source.migrate(LOOPBACK, nodes[1].port, shard.key("table"), 0, 5000)
        assert shards.read(keys, "table") == [[b"ours"]]
        send = Connection.send_command

        def overtaken(connection, *words, **options):
            if words == ("ASKING",):
                Shards(source, [Shard("test", "items-0")]).claim()
            send(connection, *words, **options)

        monkeypatch.setattr(Connection, "send_command", overtaken)
        with pytest.raises(FencedError):
            shards.read(keys, "table")
