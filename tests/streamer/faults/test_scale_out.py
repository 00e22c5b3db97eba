import asyncio
import random
from contextlib import AsyncExitStack
from itertools import pairwise

import pytest
from aiokafka import AIOKafkaConsumer
from redis import Redis

from herdless.admin.waiting import Waiter
from herdless.settings.service import INPUTS
from tests.chaos.load import Load
from tests.chaos.refitter import JOURNAL
from tests.chaos.rig import Rig
from tests.chaos.traffic import Traffic
from tests.chaos.verdict import faults_in
from tests.support.redis_nodes import redis_cluster
from tests.support.servers import wait_until
from tests.support.site import is_ready

SHARDS = 3
SIZES = (3, 1, 4, 3)
"""Workers after the first. Four are more than any topic has partitions. `make chaos` has 20 joins and leaves."""


@pytest.mark.cluster
def test_workers_come_and_go_on_a_redis_cluster(tmp_path, kafka):
    rng, traffic = random.Random(3), Traffic(3, users=2000, items=100)
    with (
        redis_cluster(tmp_path) as nodes,
        Rig(tmp_path, SHARDS, ("--refit-interval", 1), kafka=kafka.address, redis=nodes[0].url) as rig,
    ):
        rig.add_worker()
        rig.wait_until_ready()
        with Load(rig.connection, traffic, 500) as load:
            for size in SIZES:
                load.burst(load.sent + 10_000)
                while len(rig.workers) < size:
                    rig.add_worker()
                while len(rig.workers) > size:
                    rig.remove(rng.choice(rig.workers))
                rig.wait_until_ready()
                rig.catch_up()
                Waiter(rig.reader, lambda _: None).for_refit(force=True)
        rig.wait_for(
            lambda: [heartbeat.shards > 0 for heartbeat in rig.reader.control.heartbeats()] == [True] * 3,
            "a fair share",
        )
        rig.settle()
        assert faults_in(rig, traffic) == []
        assert all(Redis.from_url(node.url).dbsize() for node in nodes)

    fits = sorted(tuple(map(float, line.split())) for line in (rig.traps / JOURNAL).read_text().splitlines())
    assert len(fits) > 1
    assert all(ended <= began for (_, ended), (began, _) in pairwise(fits)), "two refits ran at once"


def test_a_worker_left_without_any_partition_stays_ready(site):
    worker, tables, connection = site.start_worker("--shards", 1), site.tables(), site.connection
    topics = [*map(connection.topic, INPUTS), *map(tables.deployment.topic, ("users", "items"))]

    def watch():
        # An earlier heartbeat may be from between two rebalances, when only some of the peers had joined.
        dealt_at = tables.control.clock()
        wait_until(
            lambda: [(p.trouble, p.shards) for p in tables.control.heartbeats() if p.time > dealt_at] == [(None, 0)],
            "an idle worker",
        )
        heartbeats = {}
        wait_until(
            lambda: heartbeats.update({p.time: p for p in tables.control.heartbeats()}) or len(heartbeats) > 5,
            "heartbeats",
        )
        # While the peers are here: their leaving starts a rebalance, in which no worker is ready.
        assert is_ready(worker)
        return list(heartbeats.values())

    async def among_peers():
        # Bare consumers cost less than workers. Partitions are dealt out in order of name, so these get them all.
        options = {"bootstrap_servers": connection.kafka, "group_id": connection.prefix, "client_id": "a-peer"}
        async with AsyncExitStack() as stack:
            peers = [AIOKafkaConsumer(*topics, heartbeat_interval_ms=100, **options) for _ in topics]
            await asyncio.gather(*map(stack.enter_async_context, peers))
            await asyncio.to_thread(wait_until, lambda: all(len(peer.assignment()) == 1 for peer in peers), "the deal")
            return await asyncio.to_thread(watch)

    assert {(heartbeat.trouble, heartbeat.shards) for heartbeat in asyncio.run(among_peers())} == {(None, 0)}
