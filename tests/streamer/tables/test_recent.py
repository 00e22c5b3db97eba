import secrets

import numpy as np
import pytest
from redis import Redis

from herdless.engine.facts.recent import Recent
from herdless.engine.facts.rules import stamp_of
from herdless.engine.facts.users import Changes
from herdless.tables import recent
from herdless.tables.shard import Shard, Shards
from herdless.tables.writes import Writes


@pytest.mark.parametrize("step", [7, 90, 1000])
def test_recent_events_do_not_depend_on_how_many_arrive_at_once(redis_server, monkeypatch, step):
    monkeypatch.setattr(recent, "RECENT_EVENTS", 300)
    monkeypatch.setattr(recent, "MOST_ARRIVED", 40)
    rng, rows, namespace = np.random.default_rng(0), 1000, secrets.token_hex(4)
    user, item = rng.integers(400, size=rows, dtype=np.uint64), rng.integers(9, size=rows, dtype=np.uint64)
    stamp = stamp_of(rng.permutation(rows), rng.integers(5, size=rows))
    changes = Changes(user, item, item, stamp, np.zeros(rows, bool), np.arange(rows))
    with Redis.from_url(redis_server.url) as client:
        shards = Shards(client, [Shard(namespace, f"users-{index}", index) for index in range(2)], 2)
        shards.claim()

        def note(some):
            recent.note(shards, writes := Writes(), some)
            shards.commit(writes)
            return recent.read(shards)

        for first in range(0, rows, step):
            stored = note(changes.take(slice(first, first + step)))
        halves = [Recent.empty().after(changes.take(np.flatnonzero(user % 2 == own)), 150) for own in (0, 1)]
        assert stored.stamp.tolist() == Recent.concatenate(halves).newest().stamp.tolist()

        late = Changes(user[:1], item[:1], item[:1], stamp[:1] + (rows << 8), np.zeros(1, bool), np.arange(1))
        assert note(late).stamp[0] == late.stamp[0]
        assert late.stamp[0] not in note(Changes(*late.columns()[:4], np.ones(1, bool), np.arange(1))).stamp
