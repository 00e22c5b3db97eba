import secrets

import msgspec
import numpy as np
import pytest

from herdless.models.herding.histories import summarise
from herdless.streamer.engine.deltas import Deltas
from herdless.streamer.engine.facts import stamp_of
from herdless.streamer.errors import HerdlessError, InputError
from herdless.streamer.settings.scale import Scale
from herdless.streamer.settings.service import ConnectionSettings
from herdless.streamer.tables import items
from herdless.streamer.tables.connection import connect
from herdless.streamer.tables.deployment import FORMAT, Deployment
from herdless.streamer.tables.packing import fields_of
from herdless.streamer.tables.shard import FencedError, Writes


@pytest.fixture
def client(redis_server):
    with connect(ConnectionSettings(redis=redis_server.url)) as connected:
        yield connected


@pytest.fixture
def deployment():
    return Deployment.new(f"test-{secrets.token_hex(4)}", Scale(), 2)


@pytest.fixture
def claim(client, deployment):
    def claimed():
        shard = deployment.shard(client, "items", 0)
        shard.claim()
        return shard

    return claimed


def test_a_commit_stores_any_number_of_writes_with_its_state(claim):
    shard, writes, keys = claim(), Writes(), np.arange(20_001, dtype=np.uint64)
    writes.put("table", fields_of(keys), [b"%d" % key for key in keys])
    writes.mark("dirty", keys)
    writes.unmark("dirty", keys[1:])
    shard.state.offset = 7
    shard.commit(writes)
    successor = claim()
    assert successor.state.offset == 7
    assert successor.read(keys, "table") == [[b"%d" % key for key in keys]]
    assert successor.marked("dirty", 10)[0].tolist() == [0]


def test_a_shard_that_another_has_claimed_can_be_neither_written_nor_read(claim):
    stale, owner, writes, keys = claim(), claim(), Writes(), np.ones(1, np.uint64)
    writes.put("table", fields_of(keys), [b"stale"])
    with pytest.raises(FencedError):
        stale.commit(writes)
    with pytest.raises(FencedError):
        stale.read(keys, "table")
    assert owner.read(keys, "table") == [[None]]


def test_a_rollback_to_the_owners_own_earlier_commit_is_noticed(claim, client):
    shard = claim()
    shard.commit()
    snapshot = client.dump(shard.key("state"))
    shard.commit()
    client.restore(shard.key("state"), 0, snapshot, replace=True)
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
    logs, heads = items.read_logs(shard, keys), items.Heads.unpack(shard.read(keys, "heads")[0], 5)
    assert heads.histogram.tolist() == [np.bincount(level[kept]).tolist(), [0] * 5]
    items.put_merged(writes := Writes(), keys, heads, logs, summarise(logs.histories(5)))
    shard.commit(writes)
    assert items.read_logs(shard, keys).user.tolist() == user[kept][np.lexsort((user[kept], time[kept]))].tolist()
    assert sum(map(len, client.hvals(shard.key("log")))) == items.ENTRY.itemsize * len(kept)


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
