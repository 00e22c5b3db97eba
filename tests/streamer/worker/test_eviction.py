"""A Redis that starts to evict under a running worker."""

import numpy as np
import pytest

from herdless.errors import DeniedError
from herdless.tables.shard import FencedError, LostTableError
from herdless.tables.writes import Writes
from herdless.worker import context as context_module
from herdless.worker.claims import ClaimedShard, ClaimedShards
from tests.support.redis_nodes import command
from tests.support.servers import running_redis

KEYS = np.array([0, 4], np.uint64)


@pytest.fixture
def redis_server(tmp_path):
    with running_redis(tmp_path / "redis") as server:
        yield server


def claim(context):
    shards = ClaimedShards(context, [ClaimedShard(context.tables.deployment.shard("items", n), None) for n in range(4)])
    shards.claim()
    return shards


def write(shards, *, delete=0):
    (writes := Writes()).put("log", KEYS, [b"a", b"b"])
    writes.put("heads", KEYS, [b"a", b"b"])
    writes.delete("log", KEYS[:delete])
    shards.commit(writes)


def test_work_pauses_while_redis_may_evict(context, redis_server, monkeypatch):
    monkeypatch.setattr(context_module, "POLICY_INTERVAL", -1)
    context.look()
    command(redis_server, "CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(DeniedError, match="noeviction"):
        context.look()
    command(redis_server, "CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    context.look()


@pytest.mark.parametrize("table", ["log", "heads", "state"])
def test_no_step_builds_on_a_shard_that_has_lost_a_table(context, table):
    shards = claim(context)
    write(shards, delete=2)
    write(shards, delete=1)
    shards.commit()
    shards = claim(context)
    assert context.tables.client.delete(shards.split(KEYS[1:])[0][0].key(table))
    with pytest.raises((LostTableError, FencedError)):
        shards.read(KEYS, "log")
    with pytest.raises(FencedError):
        write(shards)
    with pytest.raises(LostTableError, match="herdless rebuild"):
        claim(context)


def test_a_table_that_we_have_emptied_is_not_missed(context):
    write(shards := claim(context))
    write(shards, delete=2)
    assert shards.read(KEYS, "log") == claim(context).read(KEYS, "log") == [[None, None]]
