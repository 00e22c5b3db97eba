"""A worker under load, while its Redis loses a node."""

import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from tests.chaos.load import Load
from tests.chaos.rig import Rig, frozen
from tests.chaos.traffic import Traffic
from tests.chaos.verdict import faults_in
from tests.support.redis_nodes import PRIMARY_NAME, redis_cluster, redis_pair, sentinels, wait_for_copy

pytestmark = pytest.mark.cluster


@contextmanager
def under_load(folder, kafka, **redis):
    """After the block, the same worker must serve its API and come to the right results."""
    traffic = Traffic(6, users=2000, items=100)
    with Rig(folder, 3, kafka=kafka.address, **redis) as rig:
        worker = rig.add_worker()
        rig.wait_until_ready()
        with Load(rig.connection, traffic, 300) as load:
            rig.wait_for(lambda: load.sent > 600, "some events")
            rig.catch_up()
            yield rig
            sent = load.sent
            rig.wait_for(lambda: load.sent > sent + 600, "more events")
            rig.catch_up()

        def api_answers():
            with suppress(OSError), urllib.request.urlopen(f"{worker.url}/v1/items/i0/score", timeout=60):
                return True

        rig.wait_for(api_answers, "the API")
        rig.settle()
        assert faults_in(rig, traffic) == []


def test_sentinels_lead_a_worker_past_a_frozen_primary_and_a_dead_sentinel(tmp_path, kafka):
    with redis_pair(tmp_path) as (primary, replica), sentinels(tmp_path, primary, "watchword") as watchers:
        settings = {"redis_sentinel": PRIMARY_NAME, "redis_sentinel_password": "watchword"}
        with under_load(tmp_path, kafka, redis=",".join(node.url for node in watchers), **settings) as rig:
            watchers[0].kill()
            with frozen(primary.pid):
                rig.catch_up()
            # It wakes believing that it is still the primary, until the Sentinels tell it otherwise.
            wait_for_copy(primary, replica)


def test_a_worker_outlives_the_only_cluster_node_that_it_was_told_of(tmp_path, kafka):
    with redis_cluster(tmp_path, spare=True) as nodes, under_load(tmp_path, kafka, redis=nodes[0].url) as rig:
        nodes[0].kill()
        # A new process knows only what it is told.
        rig.connection = replace(rig.connection, redis=f"{nodes[0].url},{nodes[1].url}")
