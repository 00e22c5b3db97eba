import secrets

import msgspec
import numpy as np
import pytest
from redis import RedisError

from herdless.engine.facts.deltas import Deltas
from herdless.engine.facts.rules import stamp_of
from herdless.errors import HerdlessError, InputError
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.settings.stack import DownloadSettings
from herdless.stack.ports import free_port
from herdless.stack.redis import RedisServer
from herdless.tables import items, wire
from herdless.tables.connection import connect
from herdless.tables.deployment import FORMAT, Deployment
from herdless.tables.shard import FencedError, Shards
from herdless.tables.writes import Writes


@pytest.fixture
def client(redis_server):
    with connect(ConnectionSettings(redis=redis_server.url)) as connected:
        yield connected


@pytest.fixture
def deployment():
    return Deployment.new(f"test-{secrets.token_hex(4)}", Scale(), 2)


@pytest.fixture
def claim(client, deployment):
    def claimed(indices=(0, 1)):
        shards = Shards(client, [deployment.shard("items", index) for index in indices], deployment.shards)
        shards.claim()
        return shards

    return claimed


def test_a_commit_stores_any_number_of_writes_with_its_state(claim):
    shard, writes, keys = claim(), Writes(), np.arange(20_001, dtype=np.uint64)
    writes.put("table", keys, [b"%d" % key for key in keys])
    writes.add("dirty", keys)
    writes.remove("dirty", keys[1:])
    shard.members[1].state.offset = 7
    shard.commit(writes)
    successor = claim()
    assert [each.state.offset for each in successor] == [0, 7]
    assert successor.read(keys, "table") == [[b"%d" % key for key in keys]]
    assert successor.sample("dirty", 10)[0].tolist() == [0]
    assert successor.sample("dirty", 10)[1] == [1, 0]


def test_a_shard_that_another_has_claimed_can_be_neither_written_nor_read(claim):
    stale, owner, writes, keys = claim(), claim([1]), Writes(), np.ones(1, np.uint64)
    writes.put("table", keys, [b"stale"])
    with pytest.raises(FencedError):
        stale.commit(writes)
    with pytest.raises(FencedError):
        stale.read(keys, "table")
    assert owner.read(keys, "table") == [[None]]


def test_a_claim_between_a_commits_check_and_its_writes_stops_them(claim, monkeypatch):
    stale, writes, keys, exchange = claim(), Writes(), np.arange(2, dtype=np.uint64), wire._exchange

    def claimed_meanwhile(connection, commands):
        if (commands := list(commands))[0] == [b"MULTI"]:
            claim([1])
        return exchange(connection, commands)

    monkeypatch.setattr(wire, "_exchange", claimed_meanwhile)
    writes.put("table", keys, [b"stale"] * 2)
    with pytest.raises(FencedError):
        stale.commit(writes)
    assert claim().read(keys, "table") == [[None, None]]


def test_a_full_redis_refuses_the_whole_of_a_commit(tmp_path, deployment):
    server = RedisServer(tmp_path, free_port(), DownloadSettings()).start()
    try:
        client, writes, keys = connect(ConnectionSettings(redis=server.url)), Writes(), np.arange(2, dtype=np.uint64)
        shards = Shards(client, [deployment.shard("items", 0)])
        shards.claim()
        writes.add("dirty", keys)
        shards.commit(writes)
        client.config_set("maxmemory", client.info()["used_memory"] + 1_000_000)
        (writes := Writes()).remove("dirty", keys)
        writes.put("table", keys, [bytes(2_000_000)] * 2)
        with pytest.raises(RedisError):
            shards.commit(writes)
        assert shards.sample("dirty", 2)[1] == [2]
        assert shards.read(keys, "table") == [[None, None]]
    finally:
        server.kill()


def test_a_rollback_to_the_owners_own_earlier_commit_is_noticed(claim, client):
    shard = claim()
    shard.commit()
    snapshot = client.dump(shard.members[0].key("state"))
    shard.commit()
    client.restore(shard.members[0].key("state"), 0, snapshot, replace=True)
    with pytest.raises(FencedError):
        shard.ask()


def test_a_merged_log_is_in_order_and_holds_no_trace_of_removed_ratings(claim, client):
    shard, rng, size = claim(), np.random.default_rng(0), 3 * items.CHUNK_ENTRIES
    item, user = (np.arange(size) % 50 == 0).astype(np.uint64), rng.integers(2**63, size=size, dtype=np.uint64)
    time, level = rng.integers(-500, 500, size), rng.integers(5, size=size)
    added = Deltas(item, user, stamp_of(time, level), np.zeros(size, bool), time, time)
    gone = np.flatnonzero((item == 1) | (np.arange(size) % 7 == 0))
    removed = Deltas(item, user, added.stamp, ~added.removed, time, time).take(gone)
    for deltas in *(added.take(rows) for rows in np.array_split(np.arange(size), 9)), removed:
        items.append(shard, writes := Writes(), deltas, 5)
        shard.commit(writes)

    keys, kept = np.arange(2, dtype=np.uint64), np.delete(np.arange(size), gone)
    heads = items.Heads.unpack(shard.read(keys, "heads")[0], 5)
    logs = items.read_logs(shard, keys, heads.chunks)
    assert heads.histogram.tolist() == [np.bincount(level[kept]).tolist(), [0] * 5]
    items.put_merged(writes := Writes(), keys, heads, logs, np.arange(2))
    shard.commit(writes)
    for outdated in heads.chunks, 0 * heads.chunks:
        read = items.read_logs(shard, keys, outdated)
        assert read.user.tolist() == user[kept][np.lexsort((user[kept], time[kept]))].tolist()
    assert sum(len(chunk) - 2 for each in shard for chunk in client.hvals(each.key("log"))) == 16 * len(kept)


def test_tables_of_a_newer_format_are_refused(client, deployment):
    msgspec.structs.replace(deployment, format=FORMAT + 1).store(client, replace=True)
    with pytest.raises(HerdlessError, match="upgrade herdless"):
        Deployment.load(client, deployment.prefix)


def test_another_scale_or_shard_count_is_refused_with_the_remedy(deployment):
    deployment.check(Scale.parse("1:5:1"), None)
    with pytest.raises(InputError, match="herdless rebuild --scale 0:10"):
        deployment.check(Scale(0, 10), None)
    with pytest.raises(InputError, match="herdless rebuild --shards 3"):
        deployment.check(Scale(), 3)
